"""What people have done, and undoing it."""

from django.contrib import messages
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh, retarget

from catalogs.errors import CatalogError
from catalogs.mappings.undo import undo_action
from catalogs.models import Action, SourceTerm
from catalogs.rights import may_take_back, unreadable_terms
from catalogs.selectors import loinc_names
from catalogs.views.responses import PAGE_SIZE
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role, User
from mapping_workbench.common.counting import Pages, count_of
from review.deciding.notes import resolve_note
from review.forms.reviewing import ActivityForm
from review.models import Note
from review.queue.base import Queue
from review.views.common import explains_refusals, go_back, queue_of, receipt_for
from review.views.panel import filters_of, show, terms


@allow(Role.VIEWER)
@require_safe
def activity(request: SignedInRequest) -> HttpResponse:
    form = ActivityForm(request.GET)
    actions = _readable_actions(request.user)
    if form.is_valid() and form.cleaned_data["person"]:
        actions = actions.filter(user=form.cleaned_data["person"])
    page = Pages(actions, PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [(action, _may_undo(request, action)) for action in page]
    return render(request, "review/activity.html", {"form": form, "page": page, "rows": rows})


@allow(Role.VIEWER)
@require_safe
def action_detail(request: SignedInRequest, pk: int) -> HttpResponse:
    action = get_object_or_404(_readable_actions(request.user), pk=pk)
    changes = action.changes.select_related("source_term__site", "before", "after", "decision")
    changes = changes.exclude(Exists(unreadable_terms(request.user).filter(pk=OuterRef("source_term"))))
    page = Pages(changes.order_by("source_term"), PAGE_SIZE).get_page(request.GET.get("page"))
    names = loinc_names(change.after.code for change in page if change.after)
    rows = [(change, names.get(change.after.code, "") if change.after else "") for change in page]
    context = {"action": action, "may_undo": _may_undo(request, action), "page": page, "rows": rows}
    return render(request, "review/action.html", context)


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def undo(request: SignedInRequest, pk: int) -> HttpResponse:
    action = get_object_or_404(Action, pk=pk)
    queue = queue_of(request)
    try:
        undone = undo_action(user=request.user, action=action)
    except CatalogError as error:
        return _not_undone(request, queue, error)
    message = f"Undone: {action} ({count_of(undone.undone, 'row')})."
    if undone.left_alone:
        message += f" Left {count_of(undone.left_alone, 'row')} alone, changed since."
    rows = terms().filter(changes__action=undone.action).order_by("-count", "id")
    term = rows.first() if action.kind == Action.Kind.DECIDE else None
    return _after_undoing(request, queue, term, message, undone.undone)


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def take_back_note(request: SignedInRequest, pk: int) -> HttpResponse:
    """The undo key, just after a skip, a flag or a question."""
    note, queue = get_object_or_404(Note, pk=pk, author=request.user), queue_of(request)
    try:
        resolve_note(user=request.user, note=note, answer="Taken back.")
    except CatalogError:
        return _not_undone(request, queue, CatalogError("This was already resolved."))
    term = terms().filter(pk=note.source_term_id).first()
    return _after_undoing(request, queue, term, f"Undone: {note}.", note.rows.count())


def _after_undoing(
    request: SignedInRequest, queue: Queue, term: SourceTerm | None, message: str, returned: int
) -> HttpResponse:
    """The row comes back on screen, unless it has been withdrawn, or is open and the screen is the audit's."""
    if request.htmx and term and (term.mapping or not queue.holds_mappings):
        return show(request, queue, term, receipt=receipt_for(request.user, message), returned=returned)
    messages.success(request, message)
    return HttpResponseClientRefresh() if request.htmx else go_back(request)


def _not_undone(request: SignedInRequest, queue: Queue, error: CatalogError) -> HttpResponse:
    """The status bar is drawn again, or the undo key would keep asking for the same thing."""
    if not request.htmx:
        raise error
    context = {"refusal": error, "receipt": receipt_for(request.user), "filters": filters_of(request, queue)}
    return retarget(render(request, "review/_receipt.html", context, status=409), "#receipt")


def _readable_actions(user: User) -> QuerySet[Action]:
    """A decision's description names its row, which may have been withdrawn since."""
    names_row = Q(kind=Action.Kind.DECIDE) | Q(undoes__kind=Action.Kind.DECIDE)
    is_withdrawn = Exists(unreadable_terms(user).filter(changes__action=OuterRef("pk")))
    return Action.objects.exclude(names_row & is_withdrawn).select_related("user", "undone_by__user", "upload")


def _may_undo(request: SignedInRequest, action: Action) -> bool:
    stands = not action.is_final and not hasattr(action, "undone_by")
    return stands and may_take_back(request.user, action.user_id)
