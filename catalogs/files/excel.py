"""Writing a workbook in which text is always text."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import xlsxwriter

from catalogs.files.writer import unguarded

MAX_SHEET_ROWS = 1_048_575  # under the header


def workbook_chunks(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """The workbook's bytes. It is put together on disk a row at a time, so its size costs no memory."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "book.xlsx")
        with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as book:
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            sheet.set_row(0, None, book.add_format({"bold": True}))
            # As text, so that a code typed into the sheet later does not become a date.
            sheet.set_column(0, len(header) - 1, 18, book.add_format({"num_format": "@"}))
            number = book.add_format()
            for line, row in enumerate(chain([header], rows)):
                for column, cell in enumerate(row):
                    if isinstance(cell, int | float):
                        sheet.write_number(line, column, cell, number)
                    elif isinstance(cell, str) and cell:
                        text = f"'{cell}" if cell[0] in "'=" and unguarded(cell) != cell else cell
                        if text.startswith("<r>"):  # the library would write this as markup, unless it is in pieces
                            sheet.write_rich_string(line, column, text[:1], text[1:2], text[2:])
                        else:
                            sheet.write_string(line, column, text)
        with path.open("rb") as file:
            yield from iter(partial(file.read, 2**16), b"")
