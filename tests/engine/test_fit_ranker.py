from random import Random

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from predictions.engine.pretraining import fit_verifier, scenarios
from predictions.engine.ranking.ranker import Ranker
from predictions.engine.records import Row
from predictions.engine.suggester import Suggester
from review.demo.sites import WritingStyle, as_csv, catalogue, offered_tests


@pytest.fixture
def fit(release_file, tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(scenarios, "STEPS", 120)
    monkeypatch.setattr(fit_verifier, "STEPS", 120)
    monkeypatch.setattr(scenarios, "MOST_WITHHELD", 60)
    monkeypatch.setattr(scenarios, "PARAPHRASES", 300)
    monkeypatch.setattr(scenarios, "MOST_EVERYDAY_NAMES", 300)
    for habits in (WritingStyle("mass", most_panels=1), WritingStyle("molar", si_units=True, most_panels=1)):
        lines = catalogue(habits, offered_tests(habits)[:120], Random(0))
        (tmp_path / f"{habits.name}.csv").write_bytes(as_csv(lines, labelled=True))
    files = [str(tmp_path / "mass.csv"), str(tmp_path / "molar.csv")]
    return lambda *more: call_command(
        "fit_ranker", *files, "--loinc", release_file, "--output", tmp_path / "all", *more
    )


def same(one, other):
    networks = ((one.weights, other.weights), (one.verifier, other.verifier))
    return all(np.array_equal(ours[name], theirs[name]) for ours, theirs in networks for name in ours)


def test_fitted_weights_suggest_and_owe_nothing_to_a_site_left_out(fit, index, tmp_path):
    fit("--without", "molar")
    whole, partial = Ranker.load(tmp_path / "all"), Ranker.load(tmp_path / "without-molar")
    molar = tmp_path / "molar.csv"
    molar.write_text("".join(molar.read_text().splitlines(keepends=True)[:60]))
    fit("--without", "molar")
    assert not same(whole, Ranker.load(tmp_path / "all"))
    assert same(partial, Ranker.load(tmp_path / "without-molar"))
    assert Suggester(index, [], ranker=partial).suggest([Row("Ferritin", "ng/mL")])[0].suggestion == "2276-4"


def test_leaving_out_an_unknown_site_is_refused(fit):
    with pytest.raises(CommandError, match="none of the files"):
        fit("--without", "west")
