"""The column choices that people made for earlier files."""

from typing import NamedTuple

from catalogs.files.cells import standard_text
from catalogs.files.column_guessing import guessed_columns, likeliest_columns
from catalogs.files.layouts import layout_of
from catalogs.files.options import ReadOptions
from catalogs.files.table import Table
from catalogs.importing.sites import SitesInFile
from catalogs.mappings.lookup import TermKey
from catalogs.models import Upload

UPLOADS_SEARCHED = 200


class EarlierColumns(NamedTuple):
    upload: Upload
    columns: dict[str, str]  # as in ReadOptions, for the new file's header
    context: list[str]


def site_of(table: Table, options: ReadOptions) -> str:
    """Whose choices to recall: the site of the first row."""
    headings = likeliest_columns(table.header, table.sample).get("site")
    in_file = table.first.rows[0][1][table.header.index(headings[0])] if headings else ""
    return SitesInFile(options.same_site).spelling(standard_text(in_file) or standard_text(options.site))


def earlier_columns(table: Table, site: str = "") -> EarlierColumns | None:
    """The site's latest choices that fit this header. With no site yet, anyone's for exactly these headings."""
    header, rows = table.header, table.sample
    spelled = {heading.casefold(): heading for heading in header}
    uploads = Upload.objects.filter(state=Upload.State.IMPORTED)
    for upload in (uploads.filter(sites__name=site) if site else uploads)[:UPLOADS_SEARCHED]:
        options, earlier = ReadOptions(**upload.options), {heading.casefold() for heading in upload.header}
        chosen = {role: heading.casefold() for role, heading in _columns_used(upload, options).items()}
        if not any(options.columns.values()) and not (site and _is_guessed_otherwise(table, earlier, chosen)):
            continue
        if chosen.get("term") not in spelled or (not site and earlier != spelled.keys()):
            continue
        # A column that was left out stays out. One that the earlier file lacked is guessed.
        seen = [spelled[heading] for heading in earlier & spelled.keys()]
        columns = dict.fromkeys(likeliest_columns(header, rows), "") | guessed_columns(header, rows, taken=seen)
        columns |= {role: spelled[heading] for role, heading in chosen.items() if heading in spelled}
        context = [spelled[heading.casefold()] for heading in options.context if heading.casefold() in spelled]
        context += [heading for heading in layout_of(header).context if heading.casefold() not in earlier]
        return EarlierColumns(upload, columns, context)
    return None


def _columns_used(upload: Upload, options: ReadOptions) -> dict[str, str]:
    """Through the API, some or all columns are guessed. A LOINC column whose codes were not wanted is not on record."""
    unused = {} if upload.use_codes else guessed_columns(upload.header, rows=[])
    return {"loinc": unused.get("loinc", "")} | dict(upload.kept["roles"]) | options.columns


def _is_guessed_otherwise(table: Table, earlier_headings: set[str], earlier: dict[str, str]) -> bool:
    """Whether a file with the same headings would now make other source terms, since guesses depend on the cells."""
    guessed = guessed_columns(table.header, table.sample)
    return earlier_headings == set(map(str.casefold, table.header)) and any(
        guessed.get(role, "").casefold() != earlier.get(role, "") for role in TermKey._fields
    )
