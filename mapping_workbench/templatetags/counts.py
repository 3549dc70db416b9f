from django import template

register = template.Library()


@register.filter
def thousands(count: int) -> str:
    """As `floatformat:"g"`, which in a table of hundreds of lines is most of a page's time."""
    return f"{count:,}"
