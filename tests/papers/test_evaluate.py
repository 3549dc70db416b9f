import os
import subprocess
from io import StringIO

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from catalogs.files.csv_writer import csv_chunks
from catalogs.importing.uploads import import_file
from catalogs.loinc_releases.loading import load_release
from predictions.engine.papers.evaluation.baselines import baseline_votes
from predictions.engine.papers.evaluation.significance import difference_table, with_interval
from predictions.engine.papers.evaluation.study import Dataset, scores
from predictions.engine.records import Row
from tests.support.product import MANAGE

GLUCOSE, CREATININE, SODIUM = "2345-7", "2160-0", "2951-2"
TESTS = [("Glucose", "mg/dL", 95, GLUCOSE), ("Creatinine", "mg/dL", 0.9, CREATININE), ("Sodium", "mEq/L", 140, SODIUM)]
HEADER = ["site", "term", "unit", "panel", "specimen", "median", "loinc"]


def history(sites="abcd", named=True):
    rows = [
        (site, f"{term if named else 'Level'} {turn}", unit, f"Panel {site}", "Serum", median, code)
        for site in sites
        for term, unit, median, code in TESTS
        for turn in range(4)
    ]
    return "".join(csv_chunks(HEADER, rows))


def tables_of(printed):
    """Each table's text, and its rows of cells, by its title."""
    sections = [section.split("\n", 1) for section in printed.split("### ")[1:]]
    return {
        title: (text, [line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("|")][2:])
        for title, text in sections
    }


@pytest.fixture
def evaluate(tmp_path, loinc_csv):
    def run(content, *arguments):
        (path := tmp_path / "history.csv").write_text(content)
        files = ["--history", str(path), "--loinc", str(loinc_csv)]
        call_command("evaluate", *files, "--splits", "2", *arguments, stdout=(printed := StringIO()))
        return tables_of(printed.getvalue())

    return run


def test_on_files_it_needs_no_installation_and_prints_every_table(tmp_path, loinc_csv):
    (tmp_path / "in.csv").write_text(history())
    environment = os.environ | {"WORKBENCH_DATA_DIR": "data", "DATABASE_URL": "not even a URL"}
    command = [*MANAGE, "evaluate", "--history", "in.csv", "--loinc", loinc_csv, "--splits", "2"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    tables = tables_of(result.stdout)
    assert [row[1] for row in tables["String-match baselines"][1]][1:] == ["100.0"] * 2
    assert [row[2] for row in tables["Levenshtein encoding"][1]] == ["100.0"] * 9
    assert len(tables["Token encoding"][1]) == 9
    assert len(tables["Ensembles"][1]) == 12
    text, rows = tables["Cross-validation"]
    assert "48 instances under 3 equivalence keys, from 4 sites, in 2 folds by site" in text
    assert [row[1] for row in rows] == ["1.000 (1.000–1.000)"] * 5 + ["0.333"]
    assert [row[:2] for row in tables["Random forest by number of sites"][1]] == [["2", "24"], ["4", "48"]]
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_it_reads_the_workbenchs_own_mappings(loinc_csv, terminologist):
    with pytest.raises(CommandError, match="Load a LOINC release"):
        call_command("evaluate")
    load_release(path=loinc_csv)
    import_file(user=terminologist, name="old.csv", content=history("a").encode(), site="a", use_codes=True)
    call_command("evaluate", "--paper", "va", "--splits", "2", stdout=(printed := StringIO()))
    assert "12 instances under 3 equivalence keys, in 2 folds by test name" in printed.getvalue()


def test_no_model_is_scored_on_a_site_that_it_learned_from(evaluate):
    swapped = history("b").replace(GLUCOSE, "x").replace(SODIUM, GLUCOSE).replace(CREATININE, SODIUM)
    content = history("a") + swapped.replace("x", CREATININE).split("\n", 1)[1]
    assert {row[1][:5] for row in evaluate(content, "--paper", "va")["Cross-validation"][1][:5]} == {"0.000"}


def test_it_shows_what_result_values_add_and_what_was_held_back(evaluate):
    tables = evaluate(history(named=False) + "a,Leukocytes,K/uL,,Blood,,6690-2\n", "--paper", "va")
    assert [row[3] for row in tables["What result values add"][1]] == ["66.7", "66.7", "100.0"]
    assert tables["Held back for reclassification"][1] == [["1", "1", "0", "1"]]


def test_grid_search_and_pca(evaluate):
    tables = evaluate(history("ab"), "--grid-search", "--pca", "--codes", "2", "--splits", "1")
    assert "16 unique rows under 2 labels" in tables["String-match baselines"][0]
    assert [len(row) for row in tables["Grid search"][1]] == [6]
    assert tables["Tuning"][1][1] == ["L2 regression", "C 1, C 1"]
    assert tables["Levenshtein encoding"][1][0][2] == "100.0"


def test_the_published_settings(evaluate):
    tables = evaluate(history("ab"), "--published", "--paper", "oncology", "--splits", "1")
    assert tables["Levenshtein encoding"][1][3][:3] == ["forest", "all", "100.0"]


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [(history("a"), ["--codes", "1"], "needs 10 different mappings"), (history(), ["--splits", "0"], "from 1")],
    ids=["few", "splits"],
)
def test_bad_input_gets_a_message(evaluate, content, arguments, message):
    with pytest.raises(CommandError, match=message):
        evaluate(content, *arguments)


def test_scores_of_some_labels_count_wrong_votes_from_the_others():
    truth, votes = np.array(list("aaab")), np.array(list("aabb"))
    assert scores(truth, votes) == pytest.approx((0.75, (3 * 0.8 + 2 / 3) / 4, (3 + 0.5) / 4, 0.75))
    assert scores(truth, votes, np.array(["b"]))[:3] == pytest.approx((1, 2 / 3, 0.5))


def test_intervals_and_tests_are_the_textbook_ones():
    low, high = np.array([0.1, 0.2, 0.3]), np.array([0.4, 0.5, 0.6])
    assert with_interval(high) == "0.500 (0.252–0.748)"
    # t is 3.674 with four degrees of freedom. In the last measure the models do not differ.
    table = difference_table({"one": np.array([low, low, low]), "other": np.array([high, high, low])})
    assert [row[1:] for row in table.rows] == [["0.021", "0.021", "1.000"], ["0.021", "0.021", "–"]]


def test_the_source_baseline_knows_only_each_codes_five_commonest_terms():
    terms = [*(f"Glucose {turn}" for turn in range(5) for _ in range(2)), "Sodiu", "Sodium"]
    known = Dataset([Row(term) for term in terms], np.array([GLUCOSE] * 11 + [SODIUM]))
    votes = baseline_votes(known, [Row("Sodiu")], {GLUCOSE: ("Glucose", "mg/dL"), SODIUM: ("Sodium", "mmol/L")})
    assert [labels.tolist() for labels in votes.values()] == [[SODIUM]] * 3
