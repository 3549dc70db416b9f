"""The review screen, and its keys."""

from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import retarget

from catalogs.errors import CatalogError, ConflictError
from catalogs.models import ExclusionReason, LoincRelease, SourceTerm
from catalogs.selectors import loaded_index
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role
from mapping_workbench.common.counting import total
from predictions.predicting.engine_rows import engine_row
from review.deciding.decisions import NeedsConfirmationError
from review.deciding.notes import add_note
from review.evidence.code_search import search_for_row, step_to_sibling
from review.forms.reviewing import MAX_NOTE_LENGTH, DecisionForm, LookupForm, NoteForm, OpenRowForm, QueueForm
from review.models import Note
from review.queue import claims
from review.queue.base import Entry, Queue, Show
from review.views.common import SCREENS, explains_refusals, place_of, queue_of, receipt_for, valid
from review.views.panel import advance, filters_of, notes_on, panel_context, show, table_context, terms

SIBLING_KEYS = (
    ("m", "property", "Molar/mass"),
    ("u", "system", "Urine/serum"),
    ("t", "time", "24-hour"),
    ("w", "method", "Method"),
)


@allow(Role.VIEWER)
@require_safe
@never_cache
def screen(request: SignedInRequest) -> HttpResponse:
    return draw_screen(request, QueueForm(request.GET), "review/screen.html")


def draw_screen(request: SignedInRequest, form: QueueForm, template: str) -> HttpResponse:
    context: dict[str, Any] = {"form": form, "has_loinc": bool(LoincRelease.current())}
    if (queue := form.queue(request.user)) and context["has_loinc"]:
        context |= _screen_context(queue, _asked_for(request))
        context |= {"filters": filters_of(request, queue), "queue": queue}
    return render(request, template, context)


def _asked_for(request: SignedInRequest) -> SourceTerm | None:
    form = OpenRowForm(request.GET)
    if not form.is_valid():
        raise Http404
    return get_object_or_404(terms(), pk=form.cleaned_data["row"]) if form.cleaned_data["row"] else None


def _screen_context(queue: Queue, term: SourceTerm | None) -> dict[str, Any]:
    entries = claims.hand_out(queue, besides=[term.pk] if term else [])
    if term is None and entries:
        term = terms().filter(pk=entries.pop(0).term.pk).first()
    sizes = queue.lane_sizes()
    context = {"entries": entries, "lane_sizes": sizes, "size": total(sizes.values())}
    if term is None:
        everyones = type(queue)(queue.user, show=Show.ALL).matching().exists()
        return context | {"has_others": everyones, "has_unpredicted": SourceTerm.objects.open().exists()}
    return {
        **context,
        **panel_context(queue, term),
        "receipt": receipt_for(queue.user),
        "exclusion_reasons": ExclusionReason.choices,
        "sibling_keys": SIBLING_KEYS,
        "max_note_length": MAX_NOTE_LENGTH,
    }


@allow(Role.VIEWER)
@require_safe
@never_cache
@explains_refusals
def row(request: SignedInRequest, pk: int) -> HttpResponse:
    return show(request, queue_of(request), _term(pk))


@allow(Role.VIEWER)
@require_POST
@explains_refusals
def next_row(request: SignedInRequest) -> HttpResponse:
    return advance(request, place_of(request))


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def decide(request: SignedInRequest) -> HttpResponse:
    place, form = place_of(request), valid(DecisionForm(request.POST))
    rows, target = form.cleaned_data["rows"], form.target()
    save = SCREENS[type(place.queue)].save
    size = place.queue.count_open(seen.source_term_id for seen in rows)
    try:
        written = save(user=request.user, rows=rows, target=target, confirmed=form.cleaned_data["confirmed"])
    except NeedsConfirmationError as question:
        context = {
            "question": question,
            "pick": target.exclusion_reason or target.code,
            "chosen": loaded_index().term(target.code),
            "filters": filters_of(request, place.queue),
        }
        return retarget(render(request, "review/_confirm.html", context), "#confirm")
    except ConflictError as error:
        if not (term := terms().filter(pk=rows[0].source_term_id).first()):
            raise
        return show(request, place.queue, term, status=409, conflict=str(error))
    finished = Entry(_term(rows[0].source_term_id), None, size)
    return advance(request, place, finished=finished, receipt=receipt_for(request.user, str(written.action)))


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def note(request: SignedInRequest) -> HttpResponse:
    place, values = place_of(request), valid(NoteForm(request.POST)).cleaned_data
    ids = [seen.source_term_id for seen in values["rows"]]
    size = place.queue.count_open(ids)
    saved = add_note(user=request.user, kind=values["kind"], source_term_ids=ids, text=values["text"])
    if saved.kind == Note.Kind.COMMENT:
        context = {"notes": notes_on(saved.source_term), "editable": True}
        return retarget(render(request, "review/_notes.html", context), "#notes")
    receipt = receipt_for(request.user, str(saved))
    claims.release_rows(request.user, ids)
    finished = Entry(_term(ids[0]), None, size, saved.get_kind_display())
    return advance(request, place, finished=finished, receipt=receipt)


@allow(Role.VIEWER)
@require_safe
@explains_refusals
def search(request: SignedInRequest, pk: int) -> HttpResponse:
    term, values = _term(pk, with_mapping=False), valid(LookupForm(request.GET)).cleaned_data
    prediction = queue_of(request).advice_on(term, values["prediction"])
    found = search_for_row(loaded_index(), term, values["query"], prediction, request.GET.get("page"))
    query = values["query"] or term.term
    return render(request, "review/_results.html", {"options": found, "query": query, "typed": values["query"]})


@allow(Role.VIEWER)
@require_safe
@explains_refusals
def highlight(request: SignedInRequest, pk: int) -> HttpResponse:
    """Redraw the candidates around another code: one that was found, or a sibling of the highlighted one."""
    term, values, index = _term(pk), valid(LookupForm(request.GET)).cleaned_data, loaded_index()
    code, step = values["pick"] or values["choice"], None
    if code not in index and (values["axis"] or code not in ExclusionReason.values):
        raise CatalogError("Highlight a LOINC code first.")
    if axis := values["axis"]:
        again = (values["last_axis"], values["last_code"]) == (axis, code) and values["last_origin"] in index
        origin, place = (values["last_origin"], values["last_place"] or 0) if again else (code, 0)
        step = step_to_sibling(index, engine_row(term), origin, axis, place)
    prediction = queue_of(request).advice_on(term, values["prediction"])
    context = table_context(index, term, prediction, step.code if step else code)
    return render(request, "review/_candidates.html", context | {"step": step, "editable": request.user.can_edit})


def _term(pk: int, *, with_mapping: bool = True) -> SourceTerm:
    found = terms() if with_mapping else SourceTerm.objects.select_related("site")
    if not (term := found.filter(pk=pk).first()):
        raise CatalogError("This row has been withdrawn.")
    return term
