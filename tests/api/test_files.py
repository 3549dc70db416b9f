import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from catalogs.exports.freezing import freeze_release
from catalogs.models import OmopConcept, SourceTerm, Upload

FILE = "Bezeichnung;Einheit;LOINC;Gerät\nKreatinin;µmol/L;14682-9;A\n;mg/dL;;B\nKalium;mmol/L;;C\n".encode("cp1252")


def upload(api, content=FILE, **options):
    return api.client.post("/api/v1/uploads/", {"file": SimpleUploadedFile("tests.csv", content), **options})


def test_an_upload_is_followed_to_its_suggestions(lab, api, run_jobs):
    columns = ["term=Bezeichnung", "unit=Einheit"]
    started = upload(api, site="east", use_codes="true", column=columns, context=["Gerät"])
    assert started.status_code == 202, started.text
    (job,) = started.json()["jobs"]
    assert job["state"] == "queued"
    run_jobs()
    assert api.get(f"jobs/{job['id']}/").json()["message"] == "2 new, 0 already known, 1 rejected."
    done = api.client.get(started["Location"]).json()
    assert (done["state"], done["mapped_count"], {job["state"] for job in done["jobs"]}) == ("imported", 1, {"done"})
    (rejected,) = api.results(f"uploads/{done['id']}/rows/", outcome="rejected")
    assert (rejected["line"], rejected["note"]) == (3, "It has no term.")
    (mapped,) = api.results("mappings/", upload=done["id"])
    assert (mapped["unit"], mapped["context"]) == ("µmol/L", {"Gerät": "A"})
    assert [each["source_term"]["term"] for each in api.results("suggestions/", upload=done["id"])] == ["Kalium"]
    assert api.results("uploads/", state="imported")[0]["id"] == done["id"]


def test_a_file_that_needs_an_answer_fails_its_job_with_the_question(lab, api, run_jobs):
    started = upload(api, site="east", use_codes="false")
    run_jobs(may_fail=True)
    (job,) = api.client.get(started["Location"]).json()["jobs"]
    assert job["state"] == "failed"
    assert "Say which column" in job["message"]
    assert SourceTerm.objects.count() == len(lab.ids)


def test_only_a_file_that_was_not_imported_is_discarded(lab, api, api_for, run_jobs):
    waiting = Upload.objects.get(pk=upload(api, site="east", use_codes="false").json()["id"])
    run_jobs(may_fail=True)
    assert api_for("qa").post(f"uploads/{waiting.pk}/discard/").status_code == 403
    assert api.post(f"uploads/{waiting.pk}/discard/").status_code == 204
    assert not waiting.file.storage.exists(waiting.file.name)
    assert api_for("admin").post(f"uploads/{Upload.objects.get().pk}/discard/").status_code == 422


@pytest.mark.parametrize(
    ("role", "options", "status"),
    [
        ("viewer", {"use_codes": "false"}, 403),
        ("terminologist", {}, 400),
        ("qa", {"use_codes": "true", "restore_decisions": "true"}, 403),
        ("terminologist", {"use_codes": "false", "sight": "east"}, 400),
        ("terminologist", {"use_codes": "false", "column": "Bezeichnung"}, 400),
        ("terminologist", {"use_codes": "false", "content": b"%PDF-1.7\0\0\1"}, 422),
    ],
)
def test_a_refused_upload_keeps_nothing(api_for, role, options, status):
    assert upload(api_for(role), **options).status_code == status
    assert not Upload.objects.exists()


def test_exports_are_the_pages_own_bytes(lab, api_for, client_for, map_row, admin):
    map_row("sodium", "2951-2")
    map_row("chloride", "2075-0")
    release = freeze_release(user=admin, name="first", terms=SourceTerm.objects.all())
    api, page = api_for("viewer"), client_for("viewer")
    assert [each["size"] for each in api.results("releases/")] == [2]
    for path, page_path, query in [
        ("mappings/export/", "mappings/export/", {"site": lab["sodium"].site_id}),
        (f"uploads/{lab.upload.pk}/export/", f"uploads/{lab.upload.pk}/export/", {}),
        (f"releases/{release.pk}/export/", f"mappings/releases/{release.pk}/export/", {"format": "fhir"}),
    ]:
        response = api.client.get(f"/api/v1/{path}", query, headers={"Accept": "text/csv"})
        assert response.streaming
        content = response.getvalue()
        assert b"2951-2" in content
        assert content == page.get(f"/catalogs/{page_path}", query).getvalue()


def test_an_export_that_would_mislead_is_refused_with_its_remedies(lab, api, map_row):
    OmopConcept.objects.create(concept_id=3004501, code="2345-7", is_standard=True)
    map_row("glucose", "2345-7")
    response = api.get("mappings/export/", format="omop")
    assert (response.status_code, response.json()["code"]) == (409, "would_mislead")
    assert api.get("mappings/export/", format="omop", key=response.json()["remedies"]["key"][-1]).status_code == 200


@pytest.mark.parametrize(("column", "cell", "site"), [("", "", {"site": "east"}), ("Site,", "east,", {})])
def test_a_sites_next_file_is_read_as_its_last_was_guessed_columns_included(lab, api, run_jobs, column, cell, site):
    content = f"{column}Code,Analysis,Unit\n{cell}LI,Lithium,mmol/L\n".encode()
    upload(api, content, use_codes="false", column="term=Analysis", **site)
    run_jobs()
    again = upload(api, content, use_codes="false", **site)
    run_jobs()
    done = api.client.get(again["Location"]).json()
    assert (done["new_count"], done["known_count"]) == (0, 1)
    assert done["columns"].items() >= {"code": "Code", "term": "Analysis", "unit": "Unit"}.items()


def test_the_preview_of_a_failed_upload_shows_its_guessed_columns_too(lab, api, client_for, run_jobs):
    started = upload(api, b"Code,Analysis,Unit\nLI,Lithium,mmol/L\n", use_codes="false", column="term=Analysis")
    run_jobs(may_fail=True)
    page = client_for("admin").get(reverse("catalogs:upload_preview", args=[started.json()["id"]]))
    assert [column.field.value() for column in page.context["preview"].columns] == ["code", "term", "unit"]


@pytest.mark.parametrize(("answer", "mapped", "is_noted"), [(None, 0, True), ("false", 0, False), ("true", 1, False)])
def test_na_as_a_code_gets_a_remark_until_its_meaning_is_given(lab, api, run_jobs, answer, mapped, is_noted):
    answers = {"na_is_excluded": answer} if answer else {}
    started = upload(api, b"term,loinc\nRemark,N/A\n", site="east", use_codes="true", **answers)
    run_jobs()
    done = api.client.get(started["Location"]).json()
    (row,) = api.results(f"uploads/{done['id']}/rows/")
    assert (done["mapped_count"], "na_is_excluded" in row["note"]) == (mapped, is_noted)
