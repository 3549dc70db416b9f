import math

from django import template

register = template.Library()


@register.filter
def percent(fraction: float) -> str:
    """Rounded down, so that a lane with an error in it never reads 100%."""
    return f"{math.floor(round(fraction * 1000, 6)) / 10:g}%"


@register.filter
def share_of(part: int, whole: int) -> str:
    return percent(part / whole) if whole else "–"


@register.filter
def rate(fraction: float) -> str:
    """An error rate, which must not read 0% unless it is."""
    return "<0.1%" if 0 < fraction < 0.0005 else f"{fraction:.1%}"
