"""A term's count, result values and context are those of the uploads that stand."""

from importlib import import_module
from random import Random

import pytest
from django.apps import apps
from django.core.files.base import ContentFile

from catalogs.files.options import ReadOptions
from catalogs.importing.importer import run_import
from catalogs.importing.uploads import start_import, store_upload
from catalogs.mappings.undo import undo_action
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import SourceTerm, UploadRow
from catalogs.sites.tallies import site_progress
from tests.catalogs.support import as_text


def imported(user, rows, **how):
    content = as_text([("term", "count", "median", "ward"), *rows])
    stored = store_upload(user=user, file=ContentFile(content.encode(), name="tests.csv"))
    start_import(user=user, upload=stored, options=ReadOptions(site="north", context=["ward"]), use_codes=False)
    return run_import(upload=stored, **how)


def values():
    rows = SourceTerm.objects.values_list("term", "count", "summary", "context")
    return {name: [count, summary.get("median"), context.get("ward")] for name, count, summary, context in rows}


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_imports_withdrawals_and_undos_leaves_what_the_standing_files_say(terminologist, seed):
    dice, files, withdrawals = Random(seed), {}, {}
    for _ in range(15):
        chosen = dice.choice([None, None, *files])
        if chosen is None:
            cells = ([None, 0, 5, 90], [None, 1.5, 7.25], [None, "ICU", "ER"])
            rows = [(name, *map(dice.choice, cells)) for name in dice.sample("ABC", 2)]
            files[imported(terminologist, rows)] = rows
        elif chosen in withdrawals:
            undo_action(user=terminologist, action=withdrawals.pop(chosen))
        else:
            withdrawals[chosen] = withdraw_upload(user=terminologist, upload=chosen)
        due = {}
        for name, *said in (row for file, rows in files.items() if file not in withdrawals for row in rows):
            before = due.get(name, [0, None, None])
            due[name] = [old if new is None else new for old, new in zip(before, said, strict=True)]
        assert values() == due
        assert site_progress()[0].volume == sum(count for count, *_ in due.values())


def test_a_withdrawal_during_an_import_is_not_written_back(terminologist):
    imported(terminologist, [("A", 5, "", "ER")])
    wrong = imported(terminologist, [("A", 900, "", "")])

    def withdraw_at_the_last_moment(stage, done, total):
        if stage.startswith("Adding"):
            withdraw_upload(user=terminologist, upload=wrong)

    imported(terminologist, [("A", "", "", "ICU")], progress=withdraw_at_the_last_moment)
    assert values() == {"A": [5, None, "ICU"]}


def test_an_upload_from_before_values_were_recorded_is_taken_back_too(terminologist):
    imported(terminologist, [("A", "1.200", "4,5", "ER"), ("A", 3, "", "ICU"), ("B", "", "1,234", "")])
    before, wrong = values(), imported(terminologist, [("A", 900, 1, "X"), ("B", 7, 2, "Y")])
    UploadRow.objects.update(count=None, summary=None, context=None)
    import_module("catalogs.migrations.0004_read_upload_row_values").read_values(apps, None)
    withdraw_upload(user=terminologist, upload=wrong)
    assert values() == before == {"A": [1203, 4.5, "ER"], "B": [0, 1.234, None]}
