"""Sending a laboratory its sheet, and taking its answers back."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from catalogs.errors import CatalogError
from catalogs.models import Site
from catalogs.rights import editable_site_ids, may_take_back
from catalogs.selectors import loinc_names
from catalogs.views.responses import page_of, refusal_shown, streamed
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role
from mapping_workbench.common.counting import Pages, count_of
from review.deciding.ticked_rows import MAX_TICKED, ConflictingTicksError
from review.forms.lab_answers import RecordForm, ReplyForm, SheetForm
from review.lab_answers.preview import Effect, effects_of, visible_answers, visible_replies, with_counts, with_rows
from review.lab_answers.questions import questions_by_site, questions_download
from review.lab_answers.reading import described_lines, read_reply
from review.lab_answers.recording import Recorded, discard_reply, latest_acceptance, record_answers
from review.lab_answers.sheet import sheet_download
from review.models import LabAnswer, LabReply
from review.views.common import explains_refusals, go_back, valid


@allow(Role.VIEWER)
@require_safe
def overview(request: SignedInRequest) -> HttpResponse:
    """A link may fill in the sheet's form."""
    initial = request.GET.dict()
    if len(sites := Site.objects.all()[:2]) == 1:
        initial["site"] = str(sites[0].pk)
    return _overview(request, SheetForm(initial=initial), ReplyForm())


def _overview(request: SignedInRequest, sheet_form: SheetForm, reply_form: ReplyForm) -> HttpResponse:
    context = {
        "sheet_form": sheet_form,
        "reply_form": reply_form,
        "questions_by_site": questions_by_site(),
        "page": page_of(request, visible_replies().values_list("pk", flat=True), with_counts(LabReply.objects.all())),
    }
    return render(request, "lab_answers/overview.html", context)


@allow(Role.VIEWER)
@require_safe
def sheet(request: SignedInRequest) -> HttpResponseBase:
    if (form := SheetForm(request.GET)).is_valid():
        with refusal_shown(form):
            return streamed(sheet_download(**form.cleaned_data))
    return _overview(request, form, ReplyForm())


@allow(Role.VIEWER)
@require_safe
def export_questions(request: SignedInRequest, pk: int) -> HttpResponseBase:
    return streamed(questions_download(get_object_or_404(Site, pk=pk)))


@allow(Role.TERMINOLOGIST)
def upload(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("review:lab")
    if (form := ReplyForm(request.POST, request.FILES)).is_valid():
        with refusal_shown(form, "file"):
            read = read_reply(user=request.user, file=form.cleaned_data["file"])
            if repeats := read.answers.exclude(recorded_at=None).count():
                messages.info(request, f"{count_of(repeats, 'answer')} came before, and will not be recorded twice.")
            return redirect(read)
    return _overview(request, SheetForm(), form)


@allow(Role.VIEWER)
@require_safe
def reply(request: SignedInRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(with_counts(visible_replies()), pk=pk)
    answers = visible_answers().filter(reply=shown)
    page = Pages(with_rows(answers), MAX_TICKED).get_page(request.GET.get("page"))
    effects = effects_of(list(page))
    sites = list(Site.objects.filter(pk__in=answers.values("source_term__site")))
    editable = editable_site_ids(request.user)
    mine = [effect for effect in effects if effect.answer.source_term.site_id in editable]
    context = {
        "reply": shown,
        "sites": sites,
        "page": page,
        "groups": _groups(effects),
        "unused": described_lines(shown.unused_lines),
        "unused_count": sum(map(len, shown.unused_lines.values())),
        "editable_sites": editable,
        "answer_ids": [effect.answer.pk for effect in mine if effect.target or not effect.answer.recorded_at],
        "may_discard": may_take_back(request.user, shown.uploaded_by_id) and editable >= {site.pk for site in sites},
        "action": latest_acceptance(request.user, [effect.answer.source_term_id for effect in effects]),
        "waiting_page": _first_waiting_page(answers),
    }
    return render(request, "lab_answers/reply.html", context)


def _first_waiting_page(answers: QuerySet[LabAnswer]) -> int | None:
    first = answers.filter(recorded_at=None).first()
    return answers.filter(line__lt=first.line).count() // MAX_TICKED + 1 if first else None


def _groups(effects: list[Effect]) -> dict[str, list[tuple[Effect, str, str]]]:
    """Each effect, with the names of the proposed code and of the better one."""
    names = loinc_names(code for each in effects for code in (each.answer.proposed, each.answer.better_code) if code)
    groups: dict[str, list[tuple[Effect, str, str]]] = {"to_read": [], "agreed": [], "others": []}
    for effect in effects:
        answer = effect.answer
        is_remarkable = effect.obstacle or effect.is_objection or answer.text
        needs_reading = effect.target or (is_remarkable and not effect.is_recorded)
        group = "agreed" if effect.is_plain_agreement else "to_read" if needs_reading else "others"
        groups[group].append((effect, names.get(answer.proposed, ""), names.get(answer.better_code, "")))
    return groups


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def record(request: SignedInRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(LabReply, pk=pk)
    try:
        recorded = record_answers(user=request.user, reply=shown, **valid(RecordForm(request.POST)).cleaned_data)
    except ConflictingTicksError as error:
        raise CatalogError(f"A check now conflicts. {' '.join(error.conflicts)} Nothing was saved.") from error
    _report(request, recorded)
    return go_back(request)


def _report(request: SignedInRequest, recorded: Recorded) -> None:
    written, answers, flagged = recorded
    deeds = [f"Recorded {count_of(answers, 'answer')}." if answers else "These answers were already recorded."]
    if written.change_ids:
        deeds.append(f"Mapped {count_of(len(written.change_ids), 'row')}.")
    if flagged:
        deeds.append(f"Flagged {count_of(flagged, 'row')} that the lab disagrees with: see the inbox.")
    messages.success(request, " ".join(deeds))
    if written.skipped:
        left = count_of(len(written.skipped), "ticked row")
        messages.warning(request, f"Left {left} alone. Since you looked, each was decided or set aside.")


@allow(Role.TERMINOLOGIST)
@require_POST
def discard(request: SignedInRequest, pk: int) -> HttpResponse:
    discard_reply(user=request.user, reply=get_object_or_404(LabReply, pk=pk))
    messages.success(request, "Discarded the answers that were not recorded.")
    return redirect("review:lab")
