"""Keeping, replacing or excluding mappings that the audit doubts."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import F

from catalogs.mappings.deciding import Written
from catalogs.mappings.targets import Target
from catalogs.models import EXCLUDED, Mapping
from mapping_workbench.accounts.models import User
from review.deciding.decisions import NeedsConfirmationError, Proposal, Seen, terms_seen
from review.models import Cause, Finding, Ruling
from review.models.findings import ReleaseChange

KEEP = "keep"  # chosen instead of a code


def rule(*, user: User, rows: Sequence[Seen], target: Target, confirmed: bool = False) -> Written:
    """Give one target to a row and the chosen rest of its group, or keep each as it is. A stale row stops them all."""
    terms = terms_seen(rows)
    keeps = target.code == KEEP or all(_has(term.mapping, target) for term in terms.values())
    proposal = Proposal(rows, terms, None if keeps else target)
    findings = Finding.objects.filter(source_term__mapping=F("mapping")).in_bulk(list(terms))
    # A finding says nothing of another code than the one that was judged.
    answered = {pk: findings[pk] for pk in findings if keeps or str(terms[pk].mapping) == target.code}
    with transaction.atomic():
        # Replacing a doubted mapping is what the queue is for.
        written = proposal.save(user, confirmed=confirmed, doubted={pk for pk in findings if findings[pk].is_raised})
        # The mapped code has the key 1, which in Review is the best candidate's. Only KEEP is surely meant to keep it.
        if keeps and target.code != KEEP and proposal.all_conflicts and not confirmed:
            raise NeedsConfirmationError(proposal.all_conflicts, [])
        Ruling.objects.bulk_create(
            _ruling(change_id, answered.get(pk), proposal.conflicts[pk]) for pk, change_id in written.change_ids.items()
        )
    return written


def _has(mapping: Mapping | None, target: Target) -> bool:
    if mapping is None or mapping.code != target.code:
        return False
    if target.code == EXCLUDED:
        return mapping.exclusion_reason == target.exclusion_reason
    return all(getattr(mapping, name) == value for name, value in target._asdict().items())


def _ruling(change_id: int, finding: Finding | None, conflicts: list[str]) -> Ruling:
    """It answers the gravest objection that the person saw to the code that the row now has."""
    causes = [Cause.CONFLICT if conflicts else Cause.DISAGREEMENT]
    if finding and finding.cause != Cause.RELEASE:
        causes.append(Cause(finding.cause))
    elif finding and finding.release_change != ReleaseChange.MEANING:
        causes.append(Cause.STATUS)  # keeping a code that a release deprecated also answers its being deprecated
    return Ruling(
        change_id=change_id,
        answers=min(causes, key=Cause.values.index),
        overruled="\n".join(conflicts),
        audited_at=finding.audited_at if finding else None,
    )
