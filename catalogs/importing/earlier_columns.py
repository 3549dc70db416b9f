"""The column choices that people made for earlier files."""

from collections.abc import Sequence
from typing import NamedTuple

from catalogs.files.columns import guessed_columns, likeliest_columns
from catalogs.files.layouts import layout_of
from catalogs.files.options import ReadOptions
from catalogs.files.table import Table
from catalogs.models import Upload

UPLOADS_SEARCHED = 200


class EarlierColumns(NamedTuple):
    upload: Upload
    columns: dict[str, str]  # as in ReadOptions, for the new file's header
    context: list[str]


def site_of(table: Table, options: ReadOptions) -> str:
    """Whose choices to recall: the site of the first row."""
    headings = likeliest_columns(table.header).get("site")
    in_file = table.first.rows[0][1][table.header.index(headings[0])] if headings else ""
    return in_file or options.site.strip()


def earlier_columns(header: Sequence[str], site: str = "") -> EarlierColumns | None:
    """The site's latest choices that fit this header. With no site yet, anyone's for exactly these headings."""
    spelled = {heading.casefold(): heading for heading in header}
    uploads = Upload.objects.filter(state=Upload.State.IMPORTED)
    for upload in (uploads.filter(sites__name=site) if site else uploads)[:UPLOADS_SEARCHED]:
        options, earlier = ReadOptions(**upload.options), {heading.casefold() for heading in upload.header}
        if not any(options.columns.values()):
            continue
        # Through the API, a few columns may be chosen and the rest left to be guessed.
        used = guessed_columns(upload.header, taken=list(options.columns.values())) | options.columns
        chosen = {role: heading.casefold() for role, heading in used.items()}
        if chosen.get("term") not in spelled or (not site and earlier != spelled.keys()):
            continue
        # A column that was left out stays out. One that the earlier file lacked is guessed.
        seen = [spelled[heading] for heading in earlier & spelled.keys()]
        columns = dict.fromkeys(likeliest_columns(header), "") | guessed_columns(header, taken=seen)
        columns |= {role: spelled[heading] for role, heading in chosen.items() if heading in spelled}
        context = [spelled[heading.casefold()] for heading in options.context if heading.casefold() in spelled]
        context += [heading for heading in layout_of(header).context if heading.casefold() not in earlier]
        return EarlierColumns(upload, columns, context)
    return None
