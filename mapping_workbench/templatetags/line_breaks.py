import re
from html import escape

from django import template
from django.utils.safestring import SafeString

register = template.Library()

# Up to a punctuation mark other than a decimal point, or to the end of a run of letters longer than any real word.
_PIECE = re.compile(r".*?(?:[+^/_;,|](?=\w)|\.(?=[^\W\d])|[^\W_]{32}|\Z)", re.DOTALL)


@register.filter
def breakable(text: str) -> SafeString:
    """Lets Bilirubin.glucuronidated+Bilirubin.albumin wrap at its punctuation, so that no cell breaks inside a word."""
    return SafeString("<wbr>".join(escape(piece) for piece in _PIECE.findall(text) if piece))
