"""How two terms with one local code differ, in words."""

from collections.abc import Sequence

COMPARED_FIELDS = ("term", "unit", "panel", "specimen")
_LABELS = ("name", "unit", "panel", "specimen")


def what_it_had(before: Sequence[str], now: Sequence[str]) -> str:
    """Such as `the name “Glucose” and no unit`. Both hold the COMPARED_FIELDS."""
    changed = [(label, old) for label, old, new in zip(_LABELS, before, now, strict=True) if old != new]
    return " and ".join(f"the {label} “{old[:90]}”" if old else f"no {label}" for label, old in changed)
