"""One spelling for texts that look the same, so that they do not make two source terms."""

import unicodedata


def visible(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\u200b", ""))
