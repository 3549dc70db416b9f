"""What the catalog already holds of a file's terms, and which of their mappings the file would replace."""

from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import BooleanField, ExpressionWrapper

from catalogs.importing.incoming_terms import IncomingTerm
from catalogs.mappings.imported import is_replaceable
from catalogs.mappings.lookup import TermKey
from catalogs.mappings.targets import Target
from catalogs.models import SourceTerm
from catalogs.terms.values import VALUE_COLUMNS, TermValues
from mapping_workbench.common.bulk import batches, listed


class KnownTerm(NamedTuple):
    pk: int
    is_visible: bool  # a hidden one was withdrawn, or its import never finished
    values: TermValues
    target: Target | None
    is_replaceable: bool


class Replacement(NamedTuple):
    """A mapping from an earlier file, for which this file has another."""

    line: int
    key: TermKey
    before: Target
    after: Target

    @property
    def change(self) -> str:
        """Such as `2951-2 to 2823-3`. The details are named only where the code stays."""
        if self.before.code != self.after.code:
            return f"{self.before.code} to {self.after.code}"
        return " to ".join(f"{code} ({', '.join(filter(None, rest))})" for code, *rest in (self.before, self.after))


def known_terms(terms: Iterable[IncomingTerm]) -> dict[str, KnownTerm]:
    """By identity."""
    of_target = (f"mapping__{field}" for field in Target._fields)
    from_file = ExpressionWrapper(is_replaceable("mapping"), BooleanField())
    stored = SourceTerm.with_hidden.values_list("identity", "pk", "is_visible", *VALUE_COLUMNS, from_file, *of_target)
    known = {}
    for batch in batches(term.identity for term in terms):
        rows = stored.filter(identity__in=listed(batch))
        for identity, pk, is_visible, count, summary, context, traits, replaceable, code, *rest in rows:
            target = Target(code, *rest) if code else None
            values = TermValues(count, summary, context, traits or {})
            known[identity] = KnownTerm(pk, is_visible, values, target, replaceable)
    return known


def replacement_by(term: IncomingTerm, known: KnownTerm | None) -> Replacement | None:
    if known and known.is_replaceable and known.target and term.target and term.target != known.target:
        return Replacement(term.records[0].line, term.key, known.target, term.target)
    return None
