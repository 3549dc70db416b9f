"""Bringing each source term's rows together, in a file too large to hold in memory."""

import marshal
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from catalogs.files import table
from catalogs.files.reader import Record


class Spool:
    """Plain values, put aside in a temporary file and read back in the same lots."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sizes: list[int] = []

    def add(self, lot: list[Any]) -> None:
        self._sizes.append(self._file.write(marshal.dumps(lot)))

    def __iter__(self) -> Iterator[list[Any]]:
        self._file.seek(0)
        return (marshal.loads(self._file.read(size)) for size in self._sizes)


@contextmanager
def grouped(
    parts: Iterable[list[Record]], row_count: int, identity: Callable[[Record], str]
) -> Iterator[Iterator[list[Record]]]:
    """Reads every part, and then gives the records in new parts, each of which holds all the rows of its terms.

    A term's `identity` is a hexadecimal hash. Each part has one range of those, so storing it changes only a short
    stretch of their index, however large the file.
    """
    if row_count <= table.PART_ROWS:
        yield iter(list(parts))
        return
    with ExitStack() as stack:
        spools = [Spool(stack.enter_context(tempfile.TemporaryFile())) for _ in range(0, row_count, table.PART_ROWS)]
        for records in parts:
            lots: list[list[tuple[Any, ...]]] = [[] for _ in spools]
            for record in records:
                place = record.line if record.rejection else int(identity(record)[:4], 16) * len(lots) >> 16
                lots[place % len(lots)].append(tuple(record))
            for spool, lot in zip(spools, lots, strict=True):
                spool.add(lot)
        yield ([Record._make(values) for lot in spool for values in lot] for spool in spools)
