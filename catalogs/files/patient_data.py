"""Telling a file of patients' results from a list of tests. Only the list may be read.

No one sign is enough: a list of tests may have a column of ids, of names, of dates or of typical values.
"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from catalogs.files import cell_kinds
from catalogs.files.cell_kinds import Rows, filled_cells, share
from catalogs.files.column_guessing import guessed_columns
from catalogs.files.columns import TRAIT_ROLES, is_summary, meaning, names_a_patient
from catalogs.files.errors import PatientDataError
from catalogs.files.layouts import squeezed

_RESULT_HEADING = re.compile(
    r"(lab|test|obs|observation|ord)?(num(eric)?)?(results?|value|resultvalue)(num(eric|ber)?|asnumber|text)?"
)
_MAY_BE_A_PERSON = re.compile(
    r"(full|first|last|sur|fore|family|given)?name|(record|sample|specimen|order)?(id|no|nr|number)|patient|accession"
)
_REPEATS = 3  # rows for each test, from which a file no longer looks like a list of tests


def refuse_patient_data(header: Sequence[str], rows: Rows) -> None:
    columns = _Columns(header, rows)
    if signs := columns.signs_by_heading():
        named = " and ".join(columns.described(position) for position in signs)
        raise PatientDataError(f"It seems to be about single patients: see {named}.")
    if signs := columns.signs_by_shape():
        person, result = (position + 1 for position in signs)
        raise PatientDataError(
            f"It seems to be about single patients: the same tests come again and again, with people in column "
            f"{person} and their results in column {result}."
        )


class _Columns:
    """A table's filled columns, each known by its position."""

    def __init__(self, header: Sequence[str], rows: Rows) -> None:
        self.header, self.rows = header, rows
        self.cells = {at: cells for at in range(len(header)) if (cells := filled_cells(rows, at))}
        roles = {role: header.index(heading) for role, heading in guessed_columns(header, rows).items()}
        self.term = roles.get("term")
        self.has_totals = any(role == "count" or is_summary(role) for role in roles)
        # A column headed "Sample results" may hold real ones.
        used = {at for role, at in roles.items() if role not in TRAIT_ROLES}
        self.unused = [at for at in self.cells if at not in used]

    def described(self, position: int) -> str:
        """A heading that means nothing here may be a patient's own cell, in a file with no header."""
        heading = self.header[position]
        is_known = names_a_patient(heading) or meaning(heading) or _RESULT_HEADING.fullmatch(squeezed(heading))
        return f"the column “{heading[:40]}”" if is_known else f"column {position + 1}"

    def signs_by_heading(self) -> list[int]:
        """The columns that give the file away, where one is headed as a patient or as a result."""
        patients = [at for at in self.cells if names_a_patient(self.header[at]) and not self._is_yes_or_no(at)]
        results = [at for at in self.cells if self._is_headed_result(at)]
        others = [at for at in self.cells if at != self.term and at not in results]
        dates = self._mostly(cell_kinds.is_date, self.unused)
        vague = [at for at in others if _MAY_BE_A_PERSON.fullmatch(squeezed(self.header[at]))]
        if patients:
            more = [*results, *patients, *dates, *self._measurements, *vague]
            if more := [at for at in more if at != patients[0]]:
                return [patients[0], more[0]]
            return patients if self._tests_repeat else []
        if not results:
            people = self._mostly(cell_kinds.is_surname_first, vague, 0.8)
            return people[:1] if self._tests_repeat else []
        if people := vague or dates or self._mostly(cell_kinds.is_surname_first, self.unused, 0.8):
            return [people[0], results[0]]
        return results[:1] if self._tests_repeat and self._varies(results[0], within=self._test) else []

    def signs_by_shape(self) -> list[int]:
        """Whatever the headings, a column of people and one of results that differ for a test and for a person."""
        if not self._tests_repeat:
            return []
        ids = self._mostly(cell_kinds.is_record_number, [at for at in self.cells if at != self._test], 0.9)
        for person in (*self._names, *ids):
            if not self._varies(person, within=self._test):
                continue
            comes_once = self._distinct(person) == len(self.cells[person])
            for result in self._measurements:
                if self._varies(result, within=self._test) and (comes_once or self._varies(result, within=person)):
                    return [person, result]
        return []

    @cached_property
    def _names(self) -> list[int]:
        return self._mostly(cell_kinds.is_like_a_persons_name, [at for at in self.unused if at != self.term], 0.9)

    @cached_property
    def _measurements(self) -> list[int]:
        return self._mostly(cell_kinds.is_measured, self._mostly(cell_kinds.is_result, self.unused), 0.2)

    @cached_property
    def _test(self) -> int:
        """The term's column. Failing that, the most varied column of words that are not people's names."""
        if self.term is not None:
            return self.term
        worded = self._mostly(lambda text: re.search(r"[^\W\d_]{2}", text), list(self.cells))
        people = [*self._names, *self._mostly(cell_kinds.is_record_number, worded)]
        tests = set(worded) - {*people, *self._mostly(cell_kinds.is_date, worded)}
        return max(sorted(tests), key=self._distinct, default=0)

    @cached_property
    def _tests_repeat(self) -> bool:
        rows = len(self.cells.get(self._test, ()))
        return not self.has_totals and rows >= max(2 * _REPEATS, _REPEATS * self._distinct(self._test))

    def _is_headed_result(self, position: int) -> bool:
        heading, cells = squeezed(self.header[position]), self.cells[position]
        if not _RESULT_HEADING.fullmatch(heading) or share(cells, cell_kinds.is_result) < 0.4:
            return False
        # Whole numbers under these two may be counts of results, or the keys of a pick list.
        return heading not in ("results", "value") or share(cells, cell_kinds.is_measured) > 0.1

    def _is_yes_or_no(self, position: int) -> bool:
        return {cell.casefold() for cell in self.cells[position]} <= {"y", "n", "yes", "no", "true", "false"}

    def _mostly(self, is_of_kind: Callable[[str], object], positions: list[int], least: float = 0.6) -> list[int]:
        return [at for at in positions if share(self.cells[at][:200], is_of_kind) >= least]

    def _distinct(self, *positions: int) -> int:
        return len({tuple(cells[at] for at in positions) for cells in self.rows})

    def _varies(self, position: int, *, within: int) -> bool:
        """Whether the rows that agree in one column mostly differ in the other."""
        return self._distinct(within, position) >= 1.5 * self._distinct(within)
