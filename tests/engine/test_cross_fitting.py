import numpy as np

from predictions.engine.lanes.group_model import GroupModel
from predictions.engine.lanes.ready_rule import Opinions
from predictions.engine.records import VOTERS
from predictions.engine.training.hold_out import Fold, cross_fit, fit_lane

ROWS = 1_000


def unanimous(probability):
    blank = Opinions(*(np.zeros(ROWS, bool) for _ in Opinions._fields))
    return blank._replace(
        suggestion=np.ones(ROWS, int),
        probability=probability,
        doubt=np.zeros(ROWS),
        votes=np.ones((ROWS, len(VOTERS)), int),
        support=np.tile([3.0, 3.0, 0.0], (ROWS, 1)),
        proven=np.ones(ROWS, bool),
    )


def test_errors_that_the_voters_were_chosen_to_avoid_still_count_against_the_lane():
    opinions, right = unanimous(np.linspace(0.999, 0.9997, ROWS)), np.arange(ROWS) < ROWS - 30
    opinions.votes[:100, -1] = opinions.votes[~right, -1] = 2  # a voter worth its cost only for those errors
    fold_of_row = np.where(right, np.arange(ROWS) % 5, 0)  # one name is wrong in all its rows
    on_its_own_rows = Fold(fit_lane(GroupModel(), opinions, right, 0.98), opinions, right).lane()
    cross_fitted = np.concatenate([fold.lane() for fold in cross_fit(GroupModel(), opinions, right, fold_of_row, 0.98)])
    assert on_its_own_rows.mean() >= 0.98 > cross_fitted.mean()
