"""The lines of a sheet in an Excel workbook."""

import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from datetime import date
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from catalogs.files.errors import FileError
from catalogs.files.header import TOP_LINES, Line, roles_named
from catalogs.files.limits import MAX_UNPACKED_MB, refuse_large_table

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')


class SheetChoiceError(FileError):
    def __init__(self, message: str, sheets: list[str]) -> None:
        super().__init__(f"{message} Choose one of {', '.join(f'“{name}”' for name in sheets)}.", "sheet")
        self.sheets = sheets


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLD_EXCEL))


def read_sheet(data: bytes, name: str) -> tuple[Callable[[], Iterator[Line]], list[str]]:
    """A way to read the filled lines of the named sheet, or of the only likely one, and the names of all sheets."""
    try:
        if data.startswith(_ZIP):
            _refuse_large_workbook(data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        if name and name not in names:
            raise SheetChoiceError(f"The workbook has no sheet “{name}”.", names)
        loaded = (workbook.get_sheet_by_name(one, load_merged_cells=False) for one in ([name] if name else names))
        sheets = [sheet for sheet in loaded if sheet.height]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise FileError(
            "This is not an Excel workbook, or it is damaged or has a password. "
            "If it is a zip, unpack it. Otherwise save it again as .xlsx or as CSV."
        ) from error
    likely = [sheet for sheet in sheets if _names_a_term(sheet)] or sheets
    if len(likely) > 1:
        raise SheetChoiceError("Several sheets could hold the tests.", names)
    return lambda: _lines(likely[0]) if likely else iter(()), names


def _refuse_large_workbook(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MB * 2**20:
            raise FileError(f"The workbook unpacks to over {MAX_UNPACKED_MB:,} MB. Save the sheet as CSV.")
        # A sheet is loaded as a full rectangle, so one stray cell in a far corner would fill the memory.
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and (extent := _EXTENT.search(archive.open(member).read(4096))):
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(extent[1])))
                refuse_large_table(int(extent[2]), columns)


def _names_a_term(sheet: CalamineSheet) -> bool:
    return any("term" in roles_named(cells) for _, cells in islice(_lines(sheet), TOP_LINES))


def _lines(sheet: CalamineSheet) -> Iterator[Line]:
    for number, row in enumerate(sheet.iter_rows(), 1):
        if any(cells := [_as_text(cell) for cell in row]):
            yield number, cells


def _as_text(cell: object) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.replace("\0", "").replace("\r\n", "\n")).strip()
    if isinstance(cell, float):
        return f"{cell:.15g}"  # the digits that Excel shows
    return cell.isoformat() if isinstance(cell, date) else str(cell)
