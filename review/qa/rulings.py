"""Keeping, replacing or excluding mappings that the audit doubts."""

from collections.abc import Sequence

from django.db import transaction

from catalogs.mappings.deciding import Choice, Written, keep_mappings, set_mappings
from catalogs.models import EXCLUDED, Mapping, SourceTerm
from catalogs.selectors import current_index
from catalogs.targets import Target
from mapping_workbench.accounts.models import User
from review.evidence import mapping_conflicts
from review.models import Cause, Finding, Ruling
from review.services.decisions import NeedsConfirmationError, Seen, describe, name_rows, terms_seen

KEEP = "keep"  # chosen instead of a code


def rule(*, user: User, rows: Sequence[Seen], target: Target, confirmed: bool = False) -> Written:
    """Give one target to a row and the chosen rest of its group, or keep each as it is. A stale row stops them all."""
    terms = terms_seen(rows)
    findings = Finding.objects.select_related("source_term").in_bulk(list(terms))
    leader, index = terms[rows[0].source_term_id], current_index()
    keeps = target.code == KEEP or all(_has(term.mapping, target) for term in terms.values())
    conflicts = {
        pk: mapping_conflicts(index, term, term.mapping if keeps and term.mapping else target) if index else []
        for pk, term in terms.items()
    }
    with transaction.atomic():
        if keeps:
            versions = {row.source_term_id: row.version for row in rows}
            written = keep_mappings(user=user, versions=versions, description=f"Kept {name_rows(leader, len(rows))}")
        else:
            choices = [Choice(row.source_term_id, row.version, target) for row in rows]
            written = set_mappings(user=user, choices=choices, description=describe(leader, len(rows), target))
            # Replacing a doubted mapping is what the queue is for; replacing any other is asked about.
            replaced = [term for pk, term in terms.items() if _is_settled(term, findings.get(pk))]
            if not confirmed and (replaced or any(conflicts.values())):
                raise NeedsConfirmationError(sorted(set().union(*conflicts.values())), replaced)
        Ruling.objects.bulk_create(
            Ruling(
                change_id=change_id,
                answers=_answered(terms[pk], findings.get(pk), None if keeps else target, conflicts[pk]),
                overruled="\n".join(conflicts[pk]),
            )
            for pk, change_id in written.change_ids.items()
        )
    return written


def _has(mapping: Mapping | None, target: Target) -> bool:
    if mapping is None or mapping.code != target.code:
        return False
    if target.code == EXCLUDED:
        return mapping.exclusion_reason == target.exclusion_reason
    return all(getattr(mapping, name) == value for name, value in target._asdict().items())


def _is_settled(term: SourceTerm, finding: Finding | None) -> bool:
    return term.mapping is not None and not (finding and finding.is_open)


def _answered(term: SourceTerm, finding: Finding | None, target: Target | None, conflicts: list[str]) -> Cause:
    """The gravest objection that the person saw to the code that the row now has."""
    causes = [Cause.CONFLICT if conflicts else Cause.DISAGREEMENT]
    same_code = target is None or (term.mapping is not None and term.mapping.code == target.code)
    if finding and same_code:
        # Keeping a code that a release deprecated also answers its being deprecated.
        causes.append(Cause.STATUS if finding.cause == Cause.RELEASE else Cause(finding.cause))
    return min(causes, key=Cause.values.index)
