"""Turning what a person saw and chose into mappings."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from django.db import transaction
from django.template.defaultfilters import pluralize

from catalogs.errors import CatalogError
from catalogs.mappings.deciding import Choice, Written, keep_mappings, set_mappings
from catalogs.mappings.targets import Target
from catalogs.models import EXCLUDED, SourceTerm
from catalogs.selectors import current_index
from mapping_workbench.accounts.models import User
from predictions.models import Prediction
from review.evidence.candidates import mapping_conflicts
from review.models import Decision


class Seen(NamedTuple):
    """A row as it was on screen."""

    source_term_id: int
    version: int
    prediction_id: int | None = None


class NeedsConfirmationError(Exception):
    """Nothing was saved; the same decision is taken if it comes again, confirmed."""

    def __init__(self, conflicts: list[str], replaced: list[SourceTerm]) -> None:
        super().__init__("This decision needs confirming.")
        self.conflicts = conflicts
        self.replaced = replaced


class Proposal:
    """One target for the rows that a person saw, checked against each. Deciding and ruling both save through it."""

    def __init__(self, rows: Sequence[Seen], terms: dict[int, SourceTerm], target: Target | None) -> None:
        """With no target, each row keeps its mapping."""
        self._rows, self._terms, self._target = rows, terms, target
        index = current_index()
        self.conflicts = {
            pk: mapping_conflicts(index, term, chosen) if index and (chosen := target or term.mapping) else []
            for pk, term in terms.items()
        }
        self.all_conflicts = sorted(set().union(*self.conflicts.values()))

    def save(self, user: User, *, confirmed: bool, doubted: Collection[int] = ()) -> Written:
        """In the caller's transaction. A conflict is asked about, and so is replacing a mapping that is not doubted."""
        rows, target = self._rows, self._target
        leader = self._terms[rows[0].source_term_id]
        if target is None:
            versions = {row.source_term_id: row.version for row in rows}
            return keep_mappings(user=user, versions=versions, description=f"Kept {name_rows(leader, len(rows))}")
        choices = [Choice(row.source_term_id, row.version, target) for row in rows]
        written = set_mappings(user=user, choices=choices, description=describe(leader, len(rows), target))
        # Asked last, and rolled back, so that nobody confirms a decision which would be refused anyway.
        replaced = [term for pk, term in self._terms.items() if term.mapping and pk not in doubted]
        if not confirmed and (replaced or self.all_conflicts):
            raise NeedsConfirmationError(self.all_conflicts, replaced)
        return written


def decide(*, user: User, rows: Sequence[Seen], target: Target, confirmed: bool = False) -> Written:
    """Give one target to a row, or to a row and the chosen rest of its group. A stale row stops them all."""
    proposal = Proposal(rows, terms_seen(rows), target)
    predictions = Prediction.objects.in_bulk([row.prediction_id for row in rows if row.prediction_id])
    shown = {prediction.source_term_id: prediction for prediction in predictions.values()}
    with transaction.atomic():
        written = proposal.save(user, confirmed=confirmed)
        record_decisions(written, dict.fromkeys(written.change_ids, target), shown, proposal.conflicts)
    return written


def record_decisions(
    written: Written, targets: dict[int, Target], shown: dict[int, Prediction], conflicts: dict[int, list[str]]
) -> None:
    """Tie each change to what was on screen. All three are by source term id."""
    Decision.objects.bulk_create(
        Decision(
            change_id=change_id,
            prediction=shown.get(pk),
            outcome=outcome_of(shown.get(pk), targets[pk].code),
            overruled="\n".join(conflicts[pk]),
        )
        for pk, change_id in written.change_ids.items()
    )


def terms_seen(rows: Sequence[Seen]) -> dict[int, SourceTerm]:
    terms = SourceTerm.with_hidden.select_related("site", "mapping__decided_by").in_bulk(
        [row.source_term_id for row in rows]
    )
    if len(terms) != len(rows) or not rows:
        raise CatalogError("These are not the rows that were on screen. Nothing was saved.")
    return terms


def outcome_of(prediction: Prediction | None, code: str) -> Decision.Outcome:
    if prediction and code == prediction.suggestion:
        return Decision.Outcome.ACCEPTED
    if code == EXCLUDED:
        return Decision.Outcome.EXCLUDED
    if prediction and any(code == candidate for candidate, _ in prediction.candidates):
        return Decision.Outcome.PICKED
    return Decision.Outcome.SEARCHED


def name_rows(term: SourceTerm, size: int) -> str:
    return f"“{term}” and {size - 1} identical row{pluralize(size - 1)}" if size > 1 else f"“{term}”"


def describe(term: SourceTerm, size: int, target: Target) -> str:
    subject = name_rows(term, size)
    return f"Excluded {subject}" if target.code == EXCLUDED else f"Mapped {subject} to {target.code}"
