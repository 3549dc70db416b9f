"""Making a file's codes the mappings of its rows.

A code fills an open row. It replaces an earlier file's only if the uploader said so, and a person's decision never.
"""

from django.db.models import Q

from catalogs.mappings.history import has_target_of, record_selected
from catalogs.mappings.suspicion import inherit_suspicions
from catalogs.models import Action, Mapping, Trust, Upload


def is_replaceable(path: str) -> Q:
    """Of the mapping at this path. A restored decision also came from a file, but is a person's."""
    return Q(**{f"{path}__trust": Trust.IMPORTED, f"{path}__upload__isnull": False})


def apply_imported_mappings(upload: Upload, *, replace_mappings: bool) -> int:
    """Returns how many of the upload's staged mappings are used. The caller has locked the upload's terms."""
    is_same = has_target_of("source_term__mapping")
    supersedes = is_same & ~Q(trust=Trust.IMPORTED)  # by restoring who decided it
    if replace_mappings:
        supersedes |= ~is_same
    replaces = is_replaceable("source_term__mapping") & Q(inherited_from=None) & supersedes
    used = Mapping.with_past.filter(Q(source_term__mapping=None) | replaces, upload=upload)
    # What it would inherit may have been corrected while the file was being stored.
    used = used.filter(Q(inherited_from=None) | has_target_of("inherited_from__mapping"))
    if not used.exists():
        return 0
    deed = "Restored the decisions and approvals" if upload.options.get("restore_decisions") else "Imported the codes"
    action = Action(kind=Action.Kind.IMPORT, user=upload.uploaded_by, upload=upload, description=f"{deed} in {upload}")
    inherit_suspicions(used)
    record_selected(action, used, is_visible=True)  # PostgreSQL copies a whole row for each update
    return action.changes.filter(after__isnull=False).count()
