from collections.abc import Mapping, Sequence


class CatalogError(Exception):
    """A write was refused and nothing changed. The message is written for the user."""


class ConflictError(CatalogError):
    """These source terms changed after the user saw them."""

    def __init__(self, message: str, source_term_ids: Sequence[int]) -> None:
        super().__init__(message)
        self.source_term_ids = source_term_ids


class DeprecatedCodeError(CatalogError):
    def __init__(self, code: str, replacements: Sequence[str], comments: Mapping[str, str]) -> None:
        offers = (f"{new} (LOINC's comment: {comments[new]})" if new in comments else new for new in replacements)
        advice = f"LOINC replaces it with {' or '.join(offers)}." if replacements else "Choose another code."
        super().__init__(f"{code} is deprecated. {advice}")
        self.replacements = replacements


class ExportError(CatalogError):
    """The file would mislead, so it is not written. `remedies` gives, for fields of Choices, values that may do."""

    def __init__(self, message: str, **remedies: Sequence[object]) -> None:
        super().__init__(message)
        self.remedies = remedies
