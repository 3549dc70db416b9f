"""How much a file may hold. docs/files.md states these."""

from catalogs.files.errors import FileError

MAX_FILE_MB = 500
MAX_UNPACKED_MB = 1_000
MAX_WORKBOOK_MEMORY_MB = 1_500
MAX_ROWS = 2_500_000
MAX_COLUMNS = 500
MAX_CELLS = 50_000_000
MAX_CELL_LENGTH = 5_000
# Shorter where the database indexes them, and longer for all of a row's comments together.
MAX_ROLE_LENGTHS = {"site": 100, "term": 500, "code": 500, "comments": 100_000}


def refuse_large_file(size: int) -> None:
    if size > MAX_FILE_MB * 2**20:
        raise FileError(f"The file is over {MAX_FILE_MB} MB. Split it, or leave out the columns that you do not need.")


def refuse_large_table(rows: int, columns: int) -> None:
    for amount, limit, what in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if amount > limit:
            raise FileError(f"The table has over {limit:,} {what}. Delete the empty or unneeded ones, or split it.")
    if rows * columns > MAX_CELLS:
        raise FileError(f"The table has over {MAX_CELLS:,} cells. Leave out the columns that you do not need.")
