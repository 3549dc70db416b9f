"""Taking things back: an action, or a whole upload. Both add to the history, and delete nothing."""

from typing import NamedTuple

from django.core.exceptions import PermissionDenied
from django.db import transaction

from catalogs.errors import CatalogError
from catalogs.models import Action, Mapping, SourceTerm, Upload
from catalogs.rights import require_edit_right
from catalogs.services.history import Move, hold_all, lock_all, record
from catalogs.signals import upload_imported, upload_withdrawn
from mapping_workbench.accounts.models import User


class Undone(NamedTuple):
    action: Action  # the undo itself
    undone: int
    left_alone: int  # rows that someone changed since


def may_take_back(user: User, author_id: int) -> bool:
    """People take back their own work; QA reviewers and admins anyone's."""
    return user.can_approve or (user.can_edit and user.pk == author_id)


@transaction.atomic
def undo_action(*, user: User, action: Action) -> Undone:
    if not may_take_back(user, action.user_id):
        raise PermissionDenied("Only its author, a QA reviewer or an admin may undo an action.")
    Action.objects.select_for_update().get(pk=action.pk)
    if action.kind == Action.Kind.UNDO:
        raise CatalogError("An undo cannot be undone. Decide the rows again instead.")
    if Action.objects.filter(undoes=action).exists():
        raise CatalogError("This was already undone.")
    restored = action.upload if action.kind == Action.Kind.WITHDRAW else None
    if restored:
        _restore(user, restored)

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
    if restored:
        upload_imported.send(Upload, upload=restored)
    return Undone(undo, len(moves), action.size - len(moves))


@transaction.atomic
def withdraw_upload(*, user: User, upload: Upload, with_decided: bool = False) -> Action:
    """Take away the upload's imported mappings, and the rows that no other upload holds.

    Rows that a person has decided stay, unless `with_decided`; then they are hidden, decisions and all.
    """
    if not may_take_back(user, upload.uploaded_by_id):
        raise PermissionDenied("Only its uploader, a QA reviewer or an admin may withdraw an upload.")
    if not Upload.objects.filter(pk=upload.pk, state=Upload.State.IMPORTED).update(state=Upload.State.WITHDRAWN):
        raise CatalogError("Only an imported upload can be withdrawn.")
    upload.state = Upload.State.WITHDRAWN
    rows = SourceTerm.objects.in_upload(upload)
    terms = lock_all(rows)
    require_edit_right(user, (term.site_id for term in terms.values()))

    imported = rows.filter(mapping__upload=upload)
    # Where another upload also gave the row a code, its latest one now stands.
    undone = Action.objects.filter(kind=Action.Kind.IMPORT, undone_by__isnull=False).values("upload")
    others = Mapping.with_past.filter(source_term__in=imported, upload__state=Upload.State.IMPORTED)
    others = others.exclude(upload__in=undone).filter(inherited_from=None)
    fallback = dict(others.order_by("pk").values_list("source_term", "pk"))
    moves = [Move(pk, mapping, fallback.get(pk)) for pk, mapping in imported.values_list("pk", "mapping")]
    own = SourceTerm.objects.only_in_upload(upload)
    if with_decided:  # what other rows inherited from those decisions goes with them
        decided = own.filter(mapping__isnull=False, mapping__upload=None)
        heirs = lock_all(SourceTerm.objects.filter(mapping__inherited_from__in=decided).exclude(mapping__upload=upload))
        moves += [Move(pk, heir.mapping_id, None) for pk, heir in heirs.items()]
    action = Action(kind=Action.Kind.WITHDRAW, user=user, upload=upload, description=f"Withdrew {upload}")
    record(action, moves)

    (own if with_decided else own.open()).update(is_visible=False)
    upload_withdrawn.send(Upload, upload=upload)
    return action


def _restore(user: User, upload: Upload) -> None:
    rows = SourceTerm.with_hidden.in_upload(upload)
    require_edit_right(user, rows.values_list("site", flat=True).distinct())
    hold_all(rows)
    rows.update(is_visible=True)
    upload.state = Upload.State.IMPORTED
    upload.save(update_fields=["state"])
