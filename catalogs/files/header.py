"""Finding the header among the titles, notices and empty rows at the top of a table."""

from collections.abc import Sequence

from catalogs.files.columns import meaning

Line = tuple[int, list[str]]  # its row number in a spreadsheet, and its cells

TOP_LINES = 100  # how many filled lines to look at


def roles_named(cells: Sequence[str]) -> set[str]:
    return {found[0] for cell in cells if (found := meaning(cell))}


def find_header(top: Sequence[Line]) -> Line:
    """The line that names the most roles; where none does, the first that is about as wide as the table."""
    filled = [sum(map(bool, cells)) for _, cells in top]
    wide = [line for line, count in zip(top, filled, strict=True) if 2 * count > max(filled)]
    best = max(top, key=lambda line: (len(roles_named(line[1])), line in wide))
    named = roles_named(best[1])
    if "term" not in named and "term" in roles_named(wide[0][1]):
        return wide[0]
    # One known word proves little: further down it may be a test called "Volume", further up a title.
    alone = named == {"term"} and best is top[0] and filled[0] == 1 and 2 * filled.count(1) > len(top)
    return best if len(named) > 1 or alone else wide[0]
