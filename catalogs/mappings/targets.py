"""What a source term may be mapped to."""

from collections.abc import Iterable
from typing import NamedTuple

from catalogs.errors import CatalogError, DeprecatedCodeError
from catalogs.models import EXCLUDED, Equivalence, LoincTerm
from catalogs.selectors import replacement_comments
from mapping_workbench.common.bulk import batches


class Target(NamedTuple):
    code: str  # a LOINC code or EXCLUDED
    equivalence: str = Equivalence.EXACT
    exclusion_reason: str = ""
    corrected_specimen: str = ""
    corrected_unit: str = ""


def code_faults(codes: Iterable[str]) -> dict[str, CatalogError]:
    """Why each of these codes cannot be given to a new mapping. Those that can are absent."""
    wanted = sorted(set(codes) - {EXCLUDED})
    terms = LoincTerm.objects.current().values_list("code", "status", "replacements", "release__digest")
    found = {code: rest for batch in batches(wanted) for code, *rest in terms.filter(code__in=batch)}
    faults: dict[str, CatalogError] = {}
    for code in wanted:
        if code not in found:
            faults[code] = CatalogError(f"“{code[:40]}” is not a code of the current LOINC release.")
        elif found[code][0] == LoincTerm.Status.DEPRECATED:
            _, replacements, digest = found[code]
            comments = replacement_comments(digest, code) if replacements else {}
            faults[code] = DeprecatedCodeError(code, replacements.split(), comments)
    return faults
