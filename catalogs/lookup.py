"""Finding a row's mapping from its fields: its own, or one that it inherits from the same test under another panel."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from catalogs.bulk import batches, listed
from catalogs.files.cells import standard_cell, standard_code
from catalogs.models import Site, SourceTerm
from catalogs.targets import Target


class TermKey(NamedTuple):
    """All that makes a source term."""

    site: str
    code: str = ""
    term: str = ""
    unit: str = ""
    panel: str = ""
    specimen: str = ""

    @property
    def identity(self) -> str:
        return hashlib.blake2b("\0".join(self).encode(), digest_size=16).hexdigest()

    def standardized(self) -> "TermKey":
        """As the catalog would store it from a file."""
        return TermKey(*map(standard_cell, self._fields, self))


class Relative(NamedTuple):
    """A mapped term with the same site and local code as some row."""

    pk: int
    unit: str
    specimen: str
    target: Target
    is_inherited: bool
    is_approved: bool


class Relatives:
    """The mapped terms that share these rows' local codes."""

    def __init__(self, keys: Iterable[TermKey]) -> None:
        codes: defaultdict[str, set[str]] = defaultdict(set)
        for key in keys:
            if standard_code(key.code):
                codes[key.site].add(key.code)
        self._sites = Site.objects.in_bulk(list(codes), field_name="name") if codes else {}
        self._latest: dict[tuple[str, str], Relative] = {}
        self._by_test: defaultdict[tuple[str, ...], list[Relative]] = defaultdict(list)
        fields = ["inherited_from", "approved_by", *Target._fields]
        for name, site in self._sites.items():
            terms = site.source_terms.filter(mapping__isnull=False).values_list(
                "pk", "code", "unit", "specimen", *(f"mapping__{field}" for field in fields)
            )
            for batch in batches(list(codes[name])):
                for pk, code, unit, specimen, inherited, approver, *target in sorted(
                    terms.filter(code__in=listed(batch))
                ):
                    relative = Relative(pk, unit, specimen, Target(*target), bool(inherited), bool(approver))
                    self._latest[name, code] = relative
                    self._by_test[name, code, unit, specimen].append(relative)

    def predecessor(self, key: TermKey) -> Relative | None:
        """What the local code was mapped as, if that was never with this unit and specimen."""
        return None if self._same_test(key) else self._latest.get((key.site, key.code))

    def ancestor(self, key: TermKey) -> Relative | None:
        """Whose mapping the row inherits: only where the site allows it, and the test's mappings all agree."""
        relatives = [relative for relative in self._same_test(key) if not relative.is_inherited]
        if len({relative.target for relative in relatives}) != 1 or not self._sites[key.site].panels_inherit:
            return None
        return max(relatives, key=lambda relative: relative.is_approved)

    def _same_test(self, key: TermKey) -> list[Relative]:
        return self._by_test.get((key.site, key.code, key.unit, key.specimen), [])


class Found(NamedTuple):
    status: str  # mapped, inherited, awaiting_approval, conflict, open or unknown
    term: SourceTerm | None = None  # whose mapping answers, when the status is mapped or inherited


def look_up(keys: Sequence[TermKey], *, include_conflicts: bool = False) -> list[Found]:
    """Each row's mapping, as an export would give it. A local code alone never finds one."""
    as_typed, keys = keys, [key.standardized() for key in keys]
    terms = SourceTerm.objects.select_related(
        "site", "mapping__decided_by", "mapping__approved_by", "mapping__suspicion"
    )
    identities = {key.identity for key in {*keys, *as_typed}}
    known = {term.identity: term for batch in batches(identities) for term in terms.filter(identity__in=batch)}
    # Version 0.1.0 could store two spellings of a term, such as with NULL and with a blank. Each keeps its mapping.
    spellings = zip((known.get(key.identity) for key in as_typed), keys, strict=True)
    own = [typed if typed and typed.mapping else known.get(key.identity) for typed, key in spellings]
    unmapped = [key for key, term in zip(keys, own, strict=True) if not (term and term.mapping)]
    relatives = Relatives(unmapped)
    ancestor_ids = {key: ancestor.pk for key in unmapped if (ancestor := relatives.ancestor(key))}
    ancestors = terms.in_bulk(set(ancestor_ids.values()))
    return [
        _found(term, ancestors.get(ancestor_ids.get(key)), include_conflicts)
        for key, term in zip(keys, own, strict=True)
    ]


def _found(own: SourceTerm | None, ancestor: SourceTerm | None, include_conflicts: bool) -> Found:
    term = ancestor or own
    if not term or not term.mapping:
        return Found("open" if own else "unknown")
    if term.awaits_approval:
        return Found("awaiting_approval")
    if not include_conflicts and hasattr(term.mapping, "suspicion") and term.mapping.suspicion.is_grave:
        return Found("conflict")
    return Found("inherited" if ancestor or term.mapping.inherited_from_id else "mapped", term)
