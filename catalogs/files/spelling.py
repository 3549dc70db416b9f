"""One spelling for texts that look the same, so that they do not make two source terms."""

import re
import unicodedata

_INVISIBLE = re.compile("[\ufeff\u200b]")


def visible(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
