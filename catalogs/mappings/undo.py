"""Taking back an action. It adds to the history, and deletes nothing."""

from typing import NamedTuple

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Exists, OuterRef

from catalogs.errors import CatalogError
from catalogs.mappings.history import Move, record
from catalogs.mappings.locks import lock_all
from catalogs.mappings.suspicion import carry_suspicions
from catalogs.mappings.withdrawal import restore_upload
from catalogs.models import Action, SourceTerm, Upload, UploadRow
from catalogs.rights import may_take_back, require_edit_right
from catalogs.signals import upload_imported, upload_withdrawn
from mapping_workbench.accounts.models import User


class Undone(NamedTuple):
    action: Action  # the undo itself
    undone: int
    left_alone: int  # rows that someone changed since


@transaction.atomic
def undo_action(*, user: User, action: Action) -> Undone:
    if not may_take_back(user, action.user_id):
        raise PermissionDenied("Only its author, a QA reviewer or an admin may undo an action.")
    Action.objects.select_for_update().get(pk=action.pk)
    if action.kind == Action.Kind.UNDO:
        raise CatalogError("An undo cannot be undone. Decide the rows again instead.")
    if action.is_final:
        raise CatalogError("An erasure or a change of site cannot be undone.")
    if Action.objects.filter(undoes=action).exists():
        raise CatalogError("This was already undone.")
    restored = action.upload if action.kind == Action.Kind.WITHDRAW else None
    if restored:
        restore_upload(user, restored)

    terms = lock_all(SourceTerm.with_hidden.filter(pk__in=action.changes.values("source_term")))
    require_edit_right(user, (term.site_id for term in terms.values()))
    changes = action.changes.values_list("source_term", "before", "after", "before__upload__state")
    moves = [
        Move(term_id, after, None if origin == Upload.State.WITHDRAWN else before)
        for term_id, before, after, origin in changes
        if terms[term_id].mapping_id == after
    ]
    if not moves and not restored:
        raise CatalogError("Every row of this action has been changed since, so there is nothing to undo.")
    undo = record(Action(kind=Action.Kind.UNDO, user=user, undoes=action, description=f"Undo: {action}"), moves)
    if action.kind == Action.Kind.APPROVE:
        carry_suspicions(moves)
    _hide_leftovers(undo)
    if restored:
        upload_imported.send(Upload, upload=restored)
    return Undone(undo, len(moves), action.size - len(moves))


def _hide_leftovers(undo: Action) -> None:
    """A row that outlived its withdrawn upload only because it was decided goes too, once it is open again."""
    reopened = undo.changes.filter(after=None).values("source_term")
    held = UploadRow.objects.filter(source_term=OuterRef("pk"), upload__state=Upload.State.IMPORTED)
    leftovers = SourceTerm.objects.filter(~Exists(held), pk__in=reopened)
    holders = UploadRow.objects.filter(source_term__in=leftovers).values("upload")
    uploads = list(Upload.objects.filter(state=Upload.State.WITHDRAWN, pk__in=holders))
    if uploads:
        leftovers.update(is_visible=False)
    for upload in uploads:
        upload_withdrawn.send(Upload, upload=upload)
