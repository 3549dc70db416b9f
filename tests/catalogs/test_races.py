"""Two people at the same moment, each on a database connection of their own."""

import pytest

from catalogs.mappings.deciding import Choice, set_mappings
from catalogs.mappings.targets import Target
from catalogs.mappings.undo import undo_action
from catalogs.models import MappingChange, SourceTerm
from tests.catalogs.support import GLUCOSE, SODIUM, decide, upload
from tests.support.races import at_once

pytestmark = pytest.mark.django_db(transaction=True)


def test_of_two_decisions_on_the_same_rows_one_is_refused(tests, terminologist, qa):
    ids = list(SourceTerm.objects.values_list("pk", flat=True))
    saved = at_once(
        lambda: set_mappings(user=terminologist, choices=[Choice(pk, 0, Target(GLUCOSE)) for pk in ids]),
        lambda: set_mappings(user=qa, choices=[Choice(pk, 0, Target(SODIUM)) for pk in reversed(ids)]),
    )
    assert (len(saved), MappingChange.objects.count()) == (1, len(ids))


def test_an_action_undone_by_two_people_is_undone_once(tests, terminologist, qa):
    action = decide(terminologist, "Glucose", GLUCOSE)
    undone = at_once(
        lambda: undo_action(user=terminologist, action=action), lambda: undo_action(user=qa, action=action)
    )
    assert (len(undone), MappingChange.objects.count()) == (1, 2)


def test_the_same_file_imported_twice_at_once_adds_each_row_once(loinc, terminologist, qa):
    text = "term,loinc\n" + "".join(f"Test {number},{GLUCOSE}\n" for number in range(500))
    imported = at_once(lambda: upload(terminologist, text, use_codes=True), lambda: upload(qa, text, use_codes=True))
    assert len(imported) == 2
    assert SourceTerm.with_hidden.count() == SourceTerm.objects.mapped().count() == MappingChange.objects.count() == 500
