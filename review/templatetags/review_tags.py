import math
from collections.abc import Iterable
from typing import Any

from django import template
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

from catalogs.files.columns import summary_in_order
from catalogs.models import SourceTerm
from mapping_workbench.templatetags.line_breaks import breakable
from predictions.models import Prediction
from review.evidence.candidates import Option, Vote
from review.queue.base import Advice

register = template.Library()


@register.filter
def seen(term: SourceTerm, prediction: Advice | None = None) -> str:
    """The row as it is being shown, for `SeenField`."""
    return (
        f"{term.pk},{term.version},{prediction.pk}"
        if isinstance(prediction, Prediction)
        else f"{term.pk},{term.version}"
    )


@register.filter
def confidence(share: float) -> str:
    """Rounded down, so that 99.6% does not read as certainty."""
    whole = math.floor(round(share * 100, 6))
    return f"{whole}%" if whole else "<1%"


@register.simple_tag
def grid_groups(groups: Iterable[Any], **switches: bool) -> SafeString:
    lines = [(number, group, *member) for number, group in enumerate(groups) for member in group.lines]
    context = {"lines": lines, "screen_url": reverse("review:screen"), "seen": seen, "confidence": confidence}
    return _by_jinja("grid_groups.html", context | switches)


@register.simple_tag
def axes(option: Option, *, named: bool = False) -> SafeString:
    return _by_jinja("axes.html", {"option": option, "named": named, "breakable": breakable})


def _by_jinja(name: str, context: dict[str, Any]) -> SafeString:
    return SafeString(render_to_string(name, context, using="jinja2"))  # it escapes too


@register.filter
def abstaining(votes: list[Vote]) -> list[str]:
    return [vote.voter for vote in votes if not vote.code]


@register.filter
def result_values(term: SourceTerm) -> list[tuple[str, str]]:
    return [(name, f"{value:,.6g}") for name, value in summary_in_order(term.summary)]


@register.filter
def kept_columns(term: SourceTerm) -> list[tuple[str, str]]:
    """A template's `context.items` would find a column headed "items" instead."""
    return [(name, value) for name, value in term.context.items() if value]
