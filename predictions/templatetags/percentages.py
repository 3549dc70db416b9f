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
