"""Flags, comments and questions for the lab."""

from django.contrib import messages
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.text import slugify
from django.views.decorators.http import require_POST, require_safe

from catalogs.models import Site, SourceTerm
from catalogs.rights import editable_sites
from catalogs.views.responses import csv_download, page_of
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role
from review.deciding.notes import resolve_note
from review.forms.reviewing import MAX_NOTE_LENGTH, AnswerForm, InboxForm
from review.models import Finding, Note
from review.views.common import explains_refusals, go_back, valid

QUESTION_COLUMNS = ("site", "code", "term", "unit", "panel", "specimen", "question", "asked_by", "asked_on", "answer")


@allow(Role.VIEWER)
@require_safe
def inbox(request: SignedInRequest) -> HttpResponse:
    form = InboxForm(request.GET)
    notes = Note.objects.exclude(kind=Note.Kind.SKIP).filter(source_term__is_visible=True)
    if form.is_valid():
        values = form.cleaned_data
        notes = notes.filter(resolved_at__isnull=not values["resolved"])
        notes = notes.filter(kind=values["kind"]) if values["kind"] else notes
        notes = notes.filter(source_term__site=values["site"]) if values["site"] else notes
    newest = notes.order_by("-id").values_list("pk", flat=True)
    whole = Note.objects.select_related(
        "author", "resolved_by", "source_term__site", "source_term__mapping", "source_term__finding"
    )
    by_site = _open_questions().values_list("sourceterm__site", "sourceterm__site__name").order_by("sourceterm__site")
    context = {
        "form": form,
        "page": page_of(request, newest, whole.annotate(size=Count("rows"))),
        "questions_by_site": by_site.annotate(Count("note", distinct=True)),
        "editable_sites": set(editable_sites(request.user).values_list("pk", flat=True)),
        "max_note_length": MAX_NOTE_LENGTH,
    }
    return render(request, "review/inbox.html", context)


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def resolve(request: SignedInRequest, pk: int) -> HttpResponse:
    note = get_object_or_404(Note, pk=pk)
    resolve_note(user=request.user, note=note, answer=valid(AnswerForm(request.POST)).cleaned_data["answer"])
    messages.success(request, f"Resolved the note on “{note.source_term}”.")
    return go_back(request)


@allow(Role.VIEWER)
@require_safe
def export_questions(request: SignedInRequest, pk: int) -> StreamingHttpResponse:
    site = get_object_or_404(Site, pk=pk)
    asked = _open_questions().filter(sourceterm__site=site).select_related("sourceterm", "note__author")
    rows = (_question_row(site, link.sourceterm, link.note) for link in asked.order_by("note", "sourceterm"))
    return csv_download(f"questions-{slugify(site.name) or site.pk}.csv", QUESTION_COLUMNS, rows)


def _question_row(site: Site, term: SourceTerm, note: Note) -> tuple[str, ...]:
    asked = (note.text, str(note.author), timezone.localdate(note.created_at).isoformat())
    return site.name, term.code, term.term, term.unit, term.panel, term.specimen, *asked, ""


def _open_questions() -> QuerySet:
    """Each unanswered question, once for every row that still waits for it."""
    questions = Note.objects.unresolved().filter(kind=Note.Kind.QUESTION)
    waits = Q(sourceterm__mapping__isnull=True) | Exists(Finding.objects.open().filter(pk=OuterRef("sourceterm")))
    return Note.rows.through.objects.filter(waits, note__in=questions, sourceterm__is_visible=True)
