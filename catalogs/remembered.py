"""The column choices that people made for earlier files."""

from collections.abc import Sequence
from typing import NamedTuple

from catalogs.files.columns import likeliest_columns
from catalogs.files.layouts import layout_of
from catalogs.files.options import ReadOptions
from catalogs.models import Upload

UPLOADS_SEARCHED = 200


class Remembered(NamedTuple):
    upload: Upload
    columns: dict[str, str]  # as in ReadOptions, for the new file's header
    context: list[str]


def remembered_choices(header: Sequence[str], site: str = "") -> Remembered | None:
    """The site's latest choices that fit this header. With no site yet, anyone's for exactly these headings."""
    spelled = {heading.casefold(): heading for heading in header}
    uploads = Upload.objects.filter(state=Upload.State.IMPORTED)
    for upload in (uploads.filter(sites__name=site) if site else uploads)[:UPLOADS_SEARCHED]:
        options, earlier = ReadOptions(**upload.options), {heading.casefold() for heading in upload.header}
        chosen = {role: heading.casefold() for role, heading in options.columns.items()}
        if chosen.get("term") not in spelled or (not site and earlier != spelled.keys()):
            continue
        # A column that was left out stays out. One that the earlier file lacked is guessed.
        seen = [spelled[heading] for heading in earlier & spelled.keys()]
        guessed = {role: found[0] for role, found in likeliest_columns(header, taken=seen).items() if len(found) == 1}
        columns = dict.fromkeys(likeliest_columns(header), "") | guessed
        columns |= {role: spelled[heading] for role, heading in chosen.items() if heading in spelled}
        context = [spelled[heading.casefold()] for heading in options.context if heading.casefold() in spelled]
        context += [heading for heading in layout_of(header).context if heading.casefold() not in earlier]
        return Remembered(upload, columns, context)
    return None
