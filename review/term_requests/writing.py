"""Making a request, changing it, and giving its rows a code."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from catalogs.errors import CatalogError, ConflictError
from catalogs.mappings.deciding import Written
from catalogs.mappings.locks import lock_terms
from catalogs.mappings.targets import Target
from catalogs.models import Equivalence, LoincRelease, SourceTerm
from catalogs.rights import require_edit_right
from mapping_workbench.accounts.models import User
from review.deciding.decisions import NeedsConfirmationError, Seen, decide
from review.models import RequestStatus, TermMatch, TermRequest
from review.term_requests.matching import request_matching
from review.term_requests.rows import LACKS_EXACT_CODE, covered_rows, request_for

QUANTITATIVE, WITH_ANSWERS = ("qn", "ordqn"), ("ord", "nom", "ordqn")  # scales


@transaction.atomic
def create_request(*, user: User, term: SourceTerm, **details: str) -> TermRequest:
    """It changes no mapping."""
    term_ids = [term.pk, *covered_rows(term).values_list("pk", flat=True)]
    require_edit_right(user, (row.site_id for row in lock_terms(term_ids).values()))
    require_requestable(term)
    if not (release := LoincRelease.current()):
        raise CatalogError("No LOINC release is loaded yet.")
    request = TermRequest(source_term=term, release=release, created_by=user, **details)
    _check_details(request)
    request.save()
    request_matching()
    return request


def require_requestable(term: SourceTerm) -> None:
    if earlier := request_for(term):
        raise CatalogError(
            f"This test already has a request: number {earlier.pk}, by {earlier.created_by}. Edit that one instead."
        )
    if not SourceTerm.objects.filter(LACKS_EXACT_CODE, pk=term.pk).exists():
        raise CatalogError(
            "A term can be requested for a row that is excluded as “No suitable code”, or has a broader or inexact "
            "code. Decide the row that way first."
        )


@transaction.atomic
def edit_request(*, user: User, request: TermRequest, version: int, **details: Any) -> None:
    require_edit_right(user, [request.source_term.site_id])
    for name, value in details.items():
        setattr(request, name, value)
    _check_details(request)
    if not TermRequest.objects.filter(pk=request.pk, version=version).update(version=F("version") + 1, **details):
        raise ConflictError("Someone changed this request after you saw it. Nothing was saved.", [])
    request_matching()


@transaction.atomic
def set_status(*, user: User, request_ids: Collection[int], status: str) -> None:
    """To draft, submitted or dropped. A request that was already submitted keeps its date."""
    requests = TermRequest.objects.filter(pk__in=request_ids, source_term__is_visible=True)
    require_edit_right(user, requests.values_list("source_term__site", flat=True))
    if not request_ids or requests.count() < len(set(request_ids)):
        raise CatalogError("Choose at least one request, from those that are listed now. Nothing was saved.")
    requests.update(is_dropped=status == RequestStatus.DROPPED)
    if status == RequestStatus.SUBMITTED:
        requests.filter(submitted_on=None).update(submitted_on=timezone.localdate())
    elif status == RequestStatus.DRAFT:
        requests.update(submitted_on=None)
    request_matching()


@transaction.atomic
def give_code(
    *, user: User, request: TermRequest, rows: Sequence[Seen], code: str, equivalence: str, confirmed: bool = False
) -> Written:
    """An ordinary decision: a broader or inexact code is the interim one, and an exact code fulfils the request."""
    term = request.source_term
    require_edit_right(user, [term.site_id])
    seen = {row.source_term_id for row in rows}
    if term.pk not in seen or not seen <= set(covered_rows(term).values_list("pk", flat=True)):
        raise ConflictError("This request's rows have changed since you saw them. Nothing was saved.", sorted(seen))
    corrections = (term.mapping.corrected_specimen, term.mapping.corrected_unit) if term.mapping else ()
    target = Target(code, equivalence, "", *corrections)
    try:
        written = decide(user=user, rows=rows, target=target, confirmed=confirmed)
    except NeedsConfirmationError as question:
        if question.conflicts:
            raise
        written = decide(user=user, rows=rows, target=target, confirmed=True)  # replacing is what was asked for
    if equivalence != Equivalence.EXACT:  # so it is not the requested term
        request.matches.filter(code=code).update(is_dismissed=True)
    return written


def dismiss_match(*, user: User, request: TermRequest, code: str) -> None:
    """Say that this code is not the requested term. No later release offers it again."""
    require_edit_right(user, [request.source_term.site_id])
    if not TermMatch.objects.filter(request=request, code=code).update(is_dismissed=True):
        raise CatalogError("That code was not offered for this request.")


def _check_details(request: TermRequest) -> None:
    """LOINC asks for these with each scale."""
    if request.scale.lower() in QUANTITATIVE and not request.units:
        raise CatalogError("LOINC needs the units of a quantitative test. If it has none, write “none”.")
    if request.scale.lower() in WITH_ANSWERS and not request.answers:
        raise CatalogError("LOINC needs the possible answers of a qualitative test.")
