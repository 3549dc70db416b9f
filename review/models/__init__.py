"""Decisions, audit findings and QA samples."""

from review.models.decisions import Assignment, Claim, Decision, Note
from review.models.findings import Cause, Finding, Inconsistency, Ruling, Switch
from review.models.samples import Category, Half, Handover, Sample, SampleItem

__all__ = [
    "Assignment",
    "Category",
    "Cause",
    "Claim",
    "Decision",
    "Finding",
    "Half",
    "Handover",
    "Inconsistency",
    "Note",
    "Ruling",
    "Sample",
    "SampleItem",
    "Switch",
]
