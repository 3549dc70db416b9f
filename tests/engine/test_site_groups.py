"""Sites that are mapped alike learn from one another, and the others leave one another alone."""

import io

import pytest

from predictions.engine.audit.auditor import audit
from predictions.engine.records import EXCLUDED, Example, Lane, Row
from predictions.engine.suggester import Suggester
from predictions.engine.training.model import Model
from predictions.engine.training.train import train

GLUCOSE, IN_SERUM, IN_BLOOD = Row("Glucose", "mg/dL", "Chemistry"), "2345-7", "2339-0"


def at(site, examples):
    return [example._replace(row=example.row._replace(site=site)) for example in examples]


def mapped_otherwise(index, examples, shift=1):
    """Each row gets another code of its component, where there is one."""

    def sibling(code):
        if code not in index:
            return code
        component = index.term(code).component
        codes = [c for c, of in zip(index.column("code"), index.column("component"), strict=True) if of == component]
        return codes[(codes.index(code) + shift) % len(codes)]

    changed = [example._replace(label=sibling(example.label)) for example in examples]
    return [new for new, old in zip(changed, examples, strict=True) if new != old]


def suggestions(index, history, examples, model=None):
    return [p.suggestion for p in Suggester(index, history, model).suggest([example.row for example in examples])]


@pytest.fixture(scope="module")
def south(index, north):
    return at("south", mapped_otherwise(index, north[0]))


@pytest.fixture(scope="module")
def shared_model(index, north, south):
    return train(index, [*south, *north[0]])


def test_a_new_site_is_not_given_another_sites_conventions(index, north, south):
    rows = [example.row for example in at("east", north[1])]
    beside, alone = (Suggester(index, history).suggest(rows) for history in (south, []))
    assert sum(one == other for one, other in zip(beside, alone, strict=True)) > 0.97 * len(rows)


@pytest.mark.parametrize("decided", [5, 60, None])
def test_nor_is_a_site_with_mappings_of_its_own(index, north, south, decided):
    own, again = north[0][:decided], north[0][:60]
    assert suggestions(index, [*south, *own], again[:decided]) == suggestions(index, own, again[:decided])


def test_training_beside_another_site_teaches_what_training_alone_does(index, north, south, model, shared_model):
    assert (model.report.groups, shared_model.report.groups) == (1, 2)
    beside = suggestions(index, [*south, *north[0]], north[1], shared_model)
    assert beside == suggestions(index, north[0], north[1], model)


def test_a_saved_model_keeps_each_groups_tuning(index, north, south, shared_model):
    shared_model.save(file := io.BytesIO())
    history, rows = [*south, *north[0]], [example.row for example in (*north[1], *south[:50])]
    before, after = (Suggester(index, history, one).suggest(rows) for one in (shared_model, Model.load(file)))
    assert before == after


def test_a_lane_is_not_proved_by_a_site_that_is_mapped_otherwise(index, north, south):
    few = list({example.row.term: example for example in south}.values())[:110]
    history = [*few, *north[0]]
    suggester = Suggester(index, history, train(index, history))
    assert Lane.READY in {prediction.lane for prediction in suggester.suggest([e.row for e in north[1]])}
    assert Lane.READY not in {prediction.lane for prediction in suggester.suggest([e.row for e in south])}


def test_an_audit_does_not_hold_a_site_to_anothers_conventions(index, north, south):
    assert audit(index, north[1], south) == audit(index, north[1])


@pytest.fixture(scope="module")
def agreed(north):
    """Tests with different names, none of them glucose."""
    return list({e.row.term: e for e in north[0] if e.label not in (IN_SERUM, IN_BLOOD)}.values())[:40]


@pytest.mark.parametrize(
    ("mapped_sites", "agreeing_decisions", "expected"),
    [(1, 0, IN_SERUM), (1, 5, IN_SERUM), (1, 20, IN_BLOOD), (2, 0, IN_SERUM), (3, 0, IN_BLOOD)],
)
def test_a_convention_is_shared_once_the_sites_are_seen_to_agree(
    index, agreed, mapped_sites, agreeing_decisions, expected
):
    mappings = [*agreed, Example(GLUCOSE, IN_BLOOD)]
    history = [example for site in range(mapped_sites) for example in at(f"site {site}", mappings)]
    history += at("east", agreed[:agreeing_decisions])
    assert suggestions(index, history, at("east", mappings[-1:])) == [expected]


def test_many_unrelated_sites_make_no_house_style_and_a_bounded_number_of_groups(index):
    history = [Example(GLUCOSE._replace(site=f"site {number}"), IN_BLOOD) for number in range(40)]
    assert train(index, history).report.groups == 8
    assert suggestions(index, history, at("east", history[:1])) == [IN_SERUM]


def test_a_few_corrections_do_not_take_a_site_out_of_the_house_style(index, agreed):
    mappings = [*agreed, Example(GLUCOSE, IN_BLOOD)]
    history = [example for site in "abc" for example in at(site, mappings)]
    history += at("east", [example._replace(label=EXCLUDED) for example in agreed[:3]])
    assert suggestions(index, history, at("east", mappings[-1:])) == [IN_BLOOD]


def test_another_sites_exclusion_is_not_borrowed(index):
    theirs = [Example(Row("Sodium zqx", "mmol/L", site="south"), EXCLUDED)]
    assert suggestions(index, theirs, at("east", theirs)) == suggestions(index, [], at("east", theirs)) != [EXCLUDED]


def ready(index, history, model, examples):
    return sum(p.lane == Lane.READY for p in Suggester(index, history, model).suggest([e.row for e in examples]))


def test_a_lane_outlasts_the_joining_of_a_larger_site(index, north, model):
    history = [*north[0], *at("west", [*north[0], *north[1][:5]])]
    assert ready(index, history, model, north[1]) > len(north[1]) / 3


def test_a_site_that_leaves_its_group_leaves_the_lane(index, north, south):
    own = at("south", north[0][:130])
    joint = train(index, [*north[0], *own])
    assert ready(index, [*north[0], *own], joint, own)
    assert not ready(index, [*north[0], *own, *south[-150:]], joint, own)
