import csv
import os
import subprocess
from io import StringIO

import pandas as pd
import pytest
from django.core.management import CommandError, call_command

from predictions.management.forking import FEWEST_ROWS
from tests.predictions.files import AUTOMATED_WBC, NEW_ROWS, PLAIN_WBC, SODIUM
from tests.support.product import MANAGE

ANSWERS = ["suggested_loinc", "suggested_name", "confidence", "lane", "reason", "candidates"]


def rows_of(text):
    return list(csv.DictReader(StringIO(text)))


@pytest.fixture
def suggest(tmp_path, loinc_csv, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, *arguments):
        (tmp_path / "in.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        call_command("suggest", "in.csv", "--loinc", str(loinc_csv), "--output", "out.csv", *arguments)
        return rows_of((tmp_path / "out.csv").read_text(encoding="utf-8"))

    return run


def test_it_needs_no_installation_and_leaves_none(tmp_path, loinc_csv):
    (tmp_path / "in.csv").write_text(NEW_ROWS)
    environment = os.environ | {"WORKBENCH_DATA_DIR": "data", "DATABASE_URL": "not even a URL"}
    command = [*MANAGE, "suggest", "in.csv", "--loinc", loinc_csv, "--output", "/dev/stdout"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    first = rows_of(result.stdout)[0]
    assert list(first) == ["code", "term", "unit", "panel", "specimen", *ANSWERS]
    assert (first["code"], first["suggested_loinc"], first["candidates"].split()[0]) == ("007", SODIUM, SODIUM)
    assert first["suggested_name"].startswith("Sodium")
    assert 0 < float(first["confidence"]) <= 1
    assert "Predicting" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_a_file_large_enough_for_several_processes_gets_the_answers_of_a_small_one(suggest, tmp_path, loinc_csv):
    tests = ["Sodium,mmol/L", "WBC,10*3/uL", "Glucose,mg/dL"]
    lines = [f"{number},{tests[number % 3]}\n" for number in range(FEWEST_ROWS)]
    small = suggest("".join(["code,term,unit\n", *lines[:3]]))
    (tmp_path / "in.csv").write_text("".join(["code,term,unit\n", *lines]))
    subprocess.run([*MANAGE, "suggest", "in.csv", "--loinc", loinc_csv, "--output", "large.csv"], check=True)
    large = rows_of((tmp_path / "large.csv").read_text())
    assert [row["candidates"] for row in large] == [small[number % 3]["candidates"] for number in range(FEWEST_ROWS)]


def test_every_row_is_answered_once_and_in_order_with_its_own_cells(suggest):
    rows = suggest("term,unit,reason\nNA,mmol/L,first\n,%,no term\nNA,mmol/L,twin\n=1+1,%,formula\n")
    assert [row["input_reason"] for row in rows] == ["first", "no term", "twin", "formula"]
    assert [row["suggested_loinc"] for row in rows[:3]] == [SODIUM, "", SODIUM]
    assert (rows[1]["lane"], rows[1]["reason"]) == ("triage", "It has no term.")
    assert (rows[3]["term"], rows[3]["unit"]) == ("'=1+1", "%")


def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_answers(suggest):
    assert suggest(NEW_ROWS.replace(",", ";").replace("\n", "\r\n").encode("utf-16")) == suggest(NEW_ROWS)


@pytest.mark.parametrize("code", [AUTOMATED_WBC, PLAIN_WBC])
def test_history_is_followed_and_its_bad_lines_are_named(suggest, tmp_path, capsys, code):
    lines = ["term,unit,specimen,answer", f"Leukocytes,10*3/uL,Blood,{code}", "Mistyped,,,2951-3", "Unknown,,,1-8"]
    (tmp_path / "old.csv").write_text("\n".join(lines))
    rows = suggest(NEW_ROWS, "--history", "old.csv", "--history-column", "loinc=answer")
    assert rows[1]["suggested_loinc"] == code
    printed = capsys.readouterr().err
    assert "old.csv, line 3" in printed
    assert "old.csv, line 4: 1-8 is not in this LOINC release" in printed


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("", [], "in.csv: "),
        ("left,right\n1,2\n", [], "Use --column"),
        (NEW_ROWS, ["--column", "term"], "ROLE=HEADING"),
        (NEW_ROWS, ["--history", "absent.csv"], "absent.csv: No such file"),
        (NEW_ROWS, ["--history", "in.csv"], "no column holds LOINC codes"),
        (NEW_ROWS, ["--loinc", "absent.zip"], "absent.zip: No such file"),
        (NEW_ROWS, ["--loinc", "in.csv"], "LOINC"),
        (NEW_ROWS, ["--ranker", "in.csv"], "in.csv: "),
        (NEW_ROWS, ["--output", "in.csv"], "would overwrite"),
        (NEW_ROWS, ["--output", "absent/out.csv"], "folder that exists"),
    ],
)
def test_bad_input_gets_a_message_and_changes_no_file(suggest, tmp_path, content, arguments, message):
    (tmp_path / "out.csv").write_text("earlier answers")
    with pytest.raises(CommandError, match=message):
        suggest(content, *arguments)
    assert (tmp_path / "out.csv").read_text() == "earlier answers"
    assert (tmp_path / "in.csv").read_text() == content


def test_every_deprecated_code_of_a_history_can_be_listed_by_line(suggest, tmp_path, loinc_csv, capsys):
    terms = pd.read_csv(loinc_csv, dtype=str)
    terms.assign(STATUS=terms["LOINC_NUM"].map({PLAIN_WBC: "DEPRECATED"})).to_csv("later.csv", index=False)
    (tmp_path / "old.csv").write_text("term,loinc\n" + f"Leukocytes,{PLAIN_WBC}\n" * 12)
    arguments = ("--history", "old.csv", "--loinc", "later.csv")
    suggest(NEW_ROWS, *arguments)
    assert "old.csv: 2 more lines like these. Use -v 2" in capsys.readouterr().err
    suggest(NEW_ROWS, *arguments, "-v", "2")
    assert f"old.csv, line 13: {PLAIN_WBC} is deprecated" in capsys.readouterr().err


def test_na_in_a_history_is_left_out_until_the_option_that_is_named_is_given(suggest, tmp_path, capsys):
    (tmp_path / "old.csv").write_text(f"term,loinc\nFerritin rerun,N/A\nSodium,{SODIUM}\n")
    new = "term\nFerritin rerun\n"
    assert suggest(new, "--history", "old.csv")[0]["suggested_loinc"] != "EXCLUDED"
    assert "use --na-is-excluded" in capsys.readouterr().err
    assert suggest(new, "--history", "old.csv", "--na-is-excluded")[0]["suggested_loinc"] == "EXCLUDED"
    assert "N/A" not in capsys.readouterr().err
