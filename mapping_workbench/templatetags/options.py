from typing import Any

from django import template
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

register = template.Library()


@register.simple_tag
def options(widget: dict[str, Any]) -> SafeString:
    """A select's options. Django renders two templates for each, which for 400 sites is most of a page's time."""
    listed = (option for _, group, _ in widget["optgroups"] for option in group)
    parts = ((option["value"], " selected" * option["selected"], option["label"]) for option in listed)
    return format_html_join("\n", '<option value="{}"{}>{}</option>', parts)
