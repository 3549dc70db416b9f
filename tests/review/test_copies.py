"""The queue and the sites' progress are read from copies, which must never differ from the rows."""

from contextlib import suppress
from functools import partial
from random import Random

import pytest

from catalogs.errors import CatalogError
from catalogs.mappings.deciding import Choice, set_mappings
from catalogs.mappings.targets import Target
from catalogs.mappings.undo import undo_action
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import Action, SourceTerm, Upload
from catalogs.sites.tallies import site_progress, update_tallies
from review.queue.open_rows import ReviewQueue
from tests.review.conftest import ROWS
from tests.support.races import at_once


def assert_the_queue_is_true(user):
    listed = ReviewQueue(user).rows().values_list("source_term", "site", "upload", "volume", "pk", "lane")
    predicted = SourceTerm.objects.open().by_volume().filter(predictions__superseded_at=None)
    assert list(listed) == list(
        predicted.values_list("pk", "site", "upload", "count", "predictions", "predictions__lane")
    )


def assert_the_tallies_are_true():
    for site, *figures in site_progress():
        counts, mapped = (
            [row.count for row in rows.filter(site=site)] for rows in (SourceTerm.objects, SourceTerm.objects.mapped())
        )
        assert figures == [len(counts), len(mapped), sum(counts), sum(mapped)]


def tally(lab, dice, names):
    update_tallies()


def decide(lab, dice, names):
    choices = [Choice(term.pk, term.version, Target("2345-7")) for term in (lab[name] for name in names)]
    set_mappings(user=lab.uploader, choices=choices, skip_stale=True)


def predict(lab, dice, names):
    lab.predict({name: (dice.choice(["ready", "triage"]), ROWS[name][2]) for name in names})


def upload_with_new_counts(lab, dice, names):
    lab.add({name: ((*ROWS[name][0][:-1], dice.randrange(1, 2_000)), *ROWS[name][1:]) for name in names})


def undo(lab, dice, names):
    if actions := list(Action.objects.exclude(kind=Action.Kind.UNDO).filter(undone_by=None).order_by("pk")):
        undo_action(user=lab.uploader, action=dice.choice(actions))


def withdraw(lab, dice, names):
    upload = dice.choice(list(Upload.objects.order_by("pk")))
    withdraw_upload(user=lab.uploader, upload=upload, with_decided=dice.random() < 0.5)


@pytest.mark.parametrize("seed", range(3))
def test_the_copies_are_true_after_every_kind_of_change(lab, admin, seed):
    dice = Random(seed)
    for deed in dice.choices([decide, predict, upload_with_new_counts, undo, undo, withdraw, tally, tally], k=50):
        with suppress(CatalogError):
            deed(lab, dice, dice.sample(list(ROWS), 3))
        assert_the_queue_is_true(admin)
        assert_the_tallies_are_true()


def test_a_known_row_moves_up_when_a_newer_file_counts_more_of_it(lab, listed, monkeypatch):
    monkeypatch.setattr(lab, "predict", lambda rows: None)
    lab.add({"wbc": ((*ROWS["wbc"][0][:-1], 5_000), None, None)})
    assert listed("viewer")[0] == "wbc"


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("deed", [decide, withdraw])
def test_the_queue_is_true_when_rows_leave_or_return_while_they_are_predicted(lab, admin, deed):
    dice = Random(0)
    predict_all = partial(predict, lab, Random(0), list(ROWS))
    for _ in range(4):
        at_once(predict_all, partial(deed, lab, dice, list(ROWS)))
        assert not ReviewQueue(admin).rows().exists()
        at_once(predict_all, partial(undo, lab, dice, []))
        assert ReviewQueue(admin).rows().count() == SourceTerm.objects.open().count() == len(ROWS)
        assert_the_queue_is_true(admin)


@pytest.mark.django_db(transaction=True)
def test_a_decision_made_while_its_site_is_counted_is_counted_once(lab):
    dice = Random(0)
    for name in ROWS:
        upload_with_new_counts(lab, dice, [name])
        at_once(update_tallies, update_tallies, partial(decide, lab, dice, [name]))
        assert_the_tallies_are_true()
