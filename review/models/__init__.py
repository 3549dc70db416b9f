"""The queue, decisions, audit findings and QA samples."""

from review.models.decisions import Decision, Note
from review.models.findings import Cause, Finding, Inconsistency, Ruling, Switch
from review.models.queue import Assignment, Claim, QueuedRow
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
    "QueuedRow",
    "Ruling",
    "Sample",
    "SampleItem",
    "Switch",
]
