from html import escape
from typing import Any

from django import template
from django.utils.safestring import SafeString

register = template.Library()

MOST_BUILT = 50  # options; the browser builds a longer list only once someone turns to it: see site.js


@register.simple_tag
def options(widget: dict[str, Any]) -> SafeString:
    """A select's options. Django renders two templates for each, which for 400 sites is most of a page's time."""
    listed = [option for _, group, _ in widget["optgroups"] for option in group]
    if len(listed) <= MOST_BUILT:
        return SafeString(_written(listed))
    shown = [option for option in listed if option["selected"]] or listed[:1]
    return SafeString(f"{_written(shown)}<template>{_written(listed)}</template>")


def _written(listed: list[dict[str, Any]]) -> str:
    return "".join(_option(str(each["value"]), str(each["label"]), each["selected"]) for each in listed)


def _option(value: str, label: str, is_selected: bool) -> str:
    return f'<option value="{escape(value)}"{" selected" * is_selected}>{escape(label)}</option>'
