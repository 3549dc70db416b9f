"""What real LOINC files hold beside the usual: the core table, wrong check digits and MapTo's comments."""

import io
import zipfile

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.urls import reverse

from catalogs.loinc.release import BEYOND_THE_CORE
from catalogs.loinc_releases.loading import load_release
from catalogs.models import LoincRelease
from catalogs.selectors import current_index
from tests.catalogs.support import DEPRECATED, GLUCOSE, MOLAR_GLUCOSE, term, upload

RELEASES = reverse("catalogs:releases")
REFUSAL = r"as LoincTableCore\.csv does.*LoincTable/Loinc\.csv"


@pytest.fixture
def table(release_zip):
    with zipfile.ZipFile(release_zip) as archive:
        return archive.read("LoincTable/Loinc.csv").decode()


@pytest.fixture
def core_table(table, tmp_path):
    terms = pd.read_csv(io.StringIO(table), dtype=str).drop(columns=list(BEYOND_THE_CORE))
    terms.to_csv(path := tmp_path / "LoincTableCore.csv", index=False)
    return path


def test_the_core_table_is_refused_by_the_page_and_the_commands(core_table, client_for, run_jobs, tmp_path):
    client = client_for("admin")
    client.post(reverse("catalogs:load_release"), {"file": SimpleUploadedFile("Loinc.csv", core_table.read_bytes())})
    run_jobs(may_fail=True)
    assert "as LoincTableCore.csv does" in client.get(RELEASES).text
    with pytest.raises(CommandError, match=REFUSAL):
        call_command("load_loinc", core_table)
    assert not LoincRelease.objects.exists()
    (source := tmp_path / "in.csv").write_text("term\nSodium\n", encoding="utf-8")
    with pytest.raises(CommandError, match=REFUSAL):
        call_command("suggest", source, "--loinc", core_table, "--output", tmp_path / "out.csv")


def test_a_core_table_that_is_already_stored_opens_with_a_warning(core_table, client_for, monkeypatch, release_zip):
    client = client_for("admin")
    with monkeypatch.context() as earlier_version:
        earlier_version.setattr("catalogs.loinc.release.BEYOND_THE_CORE", {})
        load_release(path=core_table)
    load_release(path=core_table)  # as when its file is repaired
    assert GLUCOSE in current_index()
    assert "probably loaded from LoincTableCore.csv" in client.get(RELEASES).text
    load_release(path=release_zip)
    assert "probably loaded from" not in client.get(RELEASES).text


def test_an_old_code_with_a_wrong_check_digit_is_known_with_maptos_comments(table, admin, client_for, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "Loinc.zip", "w") as archive:
        archive.writestr("Loinc.csv", table.replace(DEPRECATED, "5895-7"))
        archive.writestr("MapTo.csv", f"LOINC,MAP_TO,COMMENT\n5895-7,{GLUCOSE},By mass\n5895-7,{MOLAR_GLUCOSE},\n")
    load_release(path=path)
    stored = upload(admin, "term,loinc\nOld,5895-7\nDated,7/1/5895\nTypo,2345-6\n", use_codes=True)
    old, dated, typo = stored.rows.order_by("line").values_list("note", flat=True)
    refusal = f"5895-7 is deprecated. LOINC replaces it with {GLUCOSE} (LOINC's comment: By mass) or {MOLAR_GLUCOSE}."
    assert all(refusal in note for note in (old, dated))
    assert "check digit is wrong" in typo
    page = client_for(admin).get(reverse("catalogs:loinc_term", args=["5895-7"])).text
    assert (page.count("LOINC's comment"), "LOINC's comment: By mass" in page) == (1, True)
    client, row = client_for(admin), {"source_term": term("Old").pk, "version": 0}
    assert client.get("/api/v1/loinc-terms/5895-7/").json()["replacement_comments"] == {GLUCOSE: "By mass"}
    decision = client.post("/api/v1/decisions/", {"rows": [row], "loinc": "5895-7"}, content_type="application/json")
    assert decision.json()["detail"] == refusal
