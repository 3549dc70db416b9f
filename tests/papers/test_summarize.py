import gzip
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from catalogs.files import decoding, summaries
from catalogs.files.reader import read_source_file
from tests.support.product import MANAGE

HEADER = "Patient ID,Name,Test Name,Units,Result\n"


def lines(term, values, unit="µmol/L", patient=None):
    return "".join(f"P{patient or number},Surname,{term},{unit},{value}\n" for number, value in enumerate(values))


FILE = HEADER + lines("Creatinine", [n + 0.5 for n in range(201)]) + lines("Rare", range(10)) + lines("Few", range(11))


@pytest.fixture
def summarize(tmp_path, monkeypatch):
    """The output, as an upload would read it."""
    monkeypatch.chdir(tmp_path)

    def run(content, *arguments):
        Path("in.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        call_command("summarize", "in.csv", "--output", "out.csv", *arguments)
        records = read_source_file(Path("out.csv").read_bytes()).records
        assert not [record for record in records if record.rejection or record.note]
        return {record.term: record for record in records}

    return run


def test_it_needs_no_installation_and_keeps_only_the_test_columns(tmp_path):
    (tmp_path / "in.csv").write_text(FILE, encoding="utf-8")
    environment = os.environ | {"WORKBENCH_DATA_DIR": "data", "DATABASE_URL": "not even a URL"}
    command = [*MANAGE, "summarize", "in.csv", "--site", "north", "--output", "/dev/stdout"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines() == [
        "site,term,unit,count,share,min,p5,p25,median,p75,p95,max,mean",
        "north,Creatinine,µmol/L,201,94.81,,10.5,50.5,100.5,150.5,190.5,,100.5",
        "north,Few,µmol/L,11,5.189,,,,5,,,,5",
        "north,Rare,µmol/L,<11,,,,,,,,,",
    ]
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_few_patients_or_few_numbers_give_no_statistics(summarize):
    mostly_words = lines("Screen", ["negative"] * 30 + [7] * 10)
    found = summarize(HEADER + lines("Monitored", range(50), patient=7) + mostly_words)
    assert (found["Monitored"].result_count, found["Monitored"].summary) == (None, {})
    assert (found["Screen"].result_count, found["Screen"].summary) == (40, {"share": 100})


def test_an_extreme_is_given_only_when_many_results_share_it(summarize):
    summary = summarize(HEADER + lines("Troponin", ["<0.01"] * 11 + [0.5] * 20 + [987] * 10))["Troponin"].summary
    assert (summary["min"], "max" in summary, "p95" in summary) == (0.01, False, False)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(-999, 9999), min_size=101, max_size=130))
def test_statistics_are_numpys_however_little_is_kept_in_memory(summarize, monkeypatch, values):
    monkeypatch.setattr(summaries, "VALUES_IN_MEMORY", 7)
    summary = summarize(HEADER + lines("Test", values))["Test"].summary
    found = [summary[name] for name in ("p5", "p25", "median", "p75", "p95", "mean")]
    assert found == pytest.approx([*np.percentile(values, [5, 25, 50, 75, 95]), np.mean(values)], rel=1e-3, abs=1e-9)


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress(FILE.encode()),
        FILE.encode("utf-8-sig"),
        f"Results of March\n\n{FILE}".replace("\n", "\r\n").encode("utf-16"),
        FILE.replace(",", ";").replace(".", ",").replace("\n", "\r").encode("cp1252"),
    ],
    ids=["gzip", "marked", "utf-16", "european"],
)
def test_a_long_file_as_people_save_it_gives_the_same_rows(summarize, monkeypatch, saved):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1000)
    assert summarize(saved) == summarize(FILE)


def test_a_late_line_settles_the_decimal_mark_of_earlier_ones(summarize):
    gravity = "test;value\n" + "Gravity;1,015\n" * 11
    assert summarize(gravity + "Other;7,4\n")["Gravity"].summary["median"] == 1.015
    assert summarize(gravity, "--decimal", ".")["Gravity"].summary["median"] == 1015


def test_shifted_and_swallowed_lines_put_no_patient_in_the_output(summarize, capsys):
    shifted, swallowed = "P1,Surname,Forename,Few,%,3\n", 'P2,Surname,"Few,%,3\nP3,Surname,Few",%,4\n'
    assert summarize(FILE + shifted + swallowed) == summarize(FILE)
    printed = capsys.readouterr().err
    assert "more or fewer cells than the header: 1. The first is line 224." in printed
    assert "line break" in printed


def test_an_encoding_is_found_however_late_it_shows(summarize, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1000)
    saved = (HEADER + lines("Sodium", range(99), "mmol/L") + lines("Iron", range(11))).encode("cp1252")
    assert summarize(saved)["Iron"].unit == "µmol/L"


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("", [], "empty"),
        (HEADER, [], "No line under the header"),
        ("name,value\nSurname,4\n", [], "which column holds the tests' names"),
        ("test,unit\nSodium,mmol/L\n", [], "which holds the values"),
        ("test,value,result\nSodium,1,2\n", [], "could hold the values"),
        ("test;value\nGravity;1,015\n", [], "line 2.*--decimal"),
        (FILE, ["--column", "code=Patient ID"], "looks like a patient's data"),
        (FILE, ["--column", "count=Name"], "not one of"),
        ("test id,test,value\n" + "".join(f"{n},Sodium,140\n" for n in range(200)), [], "each of a different test"),
        (gzip.compress(FILE.encode())[:200], [], "cut short"),
    ],
    ids=lambda argument: argument[:20] if isinstance(argument, str) else "",
)
def test_bad_input_gets_a_message_and_writes_nothing(summarize, content, arguments, message):
    with pytest.raises(CommandError, match=message):
        summarize(content, *arguments)
    assert not Path("out.csv").exists()
