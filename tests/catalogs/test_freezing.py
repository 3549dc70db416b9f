import io

import pytest
from django.urls import reverse

from catalogs.errors import CatalogError
from catalogs.exports import formats, freezing
from catalogs.exports.formats import FORMATS, Choices
from catalogs.exports.freezing import freeze_release, release_download
from catalogs.loinc_releases.omop_concepts import load_concepts
from catalogs.mappings.undo import undo_action
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import LoincTerm, MappingRelease, Site, SourceTerm
from mapping_workbench.jobs.models import Job
from tests.catalogs.support import CONCEPTS, CREATININE, GLUCOSE, MOLAR_GLUCOSE, SODIUM, decide, downloaded, upload

FREEZE = reverse("catalogs:freeze")


def frozen(user, name):
    return freeze_release(user=user, name=name, terms=SourceTerm.objects.all())


def download(client, release, format="csv", **choices):
    return client.get(reverse("catalogs:mapping_release_file", args=[release.pk]), {"format": format, **choices})


def test_a_release_holds_what_passed_the_filters_and_its_name_is_never_reused(tests, terminologist, client_for):
    client = client_for(terminologist)
    assert "no mapping to release" in client.post(FREEZE, {"name": "Q1"}).text
    decide(terminologist, "Glucose Creat", GLUCOSE)
    assert "no mapping to release" in client.post(f"{FREEZE}?site=nowhere", {"name": "Q1"}).text
    page = client.post(f"{FREEZE}?site={Site.objects.get(name='south').pk}", {"name": 'Q1 "<b>"/..'}, follow=True)
    assert "1 mapping to LOINC 2.80" in page.text
    response = download(client, MappingRelease.objects.get())
    assert response["Content-Disposition"] == 'attachment; filename="q1-b.csv"'
    assert [row["term"] for row in downloaded(response)] == ["Creat"]
    assert "already a release" in client.post(FREEZE, {"name": 'q1 "<B>"/..'}).text
    assert client_for("viewer").post(FREEZE, {"name": "Q2"}).status_code == 403
    assert "Q1 &quot;&lt;b&gt;" in client_for("viewer").get(reverse("catalogs:mapping_releases")).text
    assert MappingRelease.objects.count() == 1


def test_a_release_gives_the_same_bytes_whatever_changes(tests, admin, client_for, monkeypatch):
    load_concepts(io.BytesIO(CONCEPTS.encode()))
    decide(admin, "Glucose", GLUCOSE)
    client, release, untouched = client_for("viewer"), frozen(admin, "Q1"), frozen(admin, "Not downloaded yet")

    def contents():
        return {format: b"".join(download(client, release, format).streaming_content) for format in FORMATS}

    before = contents()
    assert all(before.values())
    decide(admin, "Glucose", SODIUM)
    upload(admin, "term,unit,count\nGlucose,mg/dL,999\nGlucose,mmol/L,1\n")
    withdraw_upload(user=admin, upload=tests, with_decided=True)
    LoincTerm.objects.update(long_name="Renamed")
    load_concepts(io.BytesIO(CONCEPTS.replace("\n11\t", "\n99\t").encode()))
    assert b"".join(download(client, untouched).streaming_content) == before["csv"]
    monkeypatch.setattr(formats, "csv_chunks", lambda header, rows: ["a later version's layout"])
    assert contents() == before


def test_a_job_freezes_a_large_catalog_once_and_its_failure_is_shown(tests, admin, client_for, monkeypatch, run_jobs):
    monkeypatch.setattr(freezing, "FROZEN_AT_ONCE", 1)
    decide(admin, "Glucose Creat", GLUCOSE)
    Job.objects.all().delete()
    client = client_for(admin)
    page = client.post(f"{FREEZE}?site={Site.objects.get(name='south').pk}", {"name": "Q1"}, follow=True)
    assert ("Freezing a release" in page.text, MappingRelease.objects.count()) == (True, 0)
    for _ in range(2):  # as when its worker died just before it could say that it was done
        Job.objects.update(state=Job.State.QUEUED)
        assert [job.message for job in run_jobs()] == ["Q1 is frozen, with 1 mapping."]
    assert "already a release" in client.post(FREEZE, {"name": "q1"}).text
    client.post(f"{FREEZE}?q=nothing", {"name": "Q2"})
    run_jobs(may_fail=True)
    assert "Q2 was not frozen. There is no mapping" in client.get(reverse("catalogs:mapping_releases")).text


def test_a_first_download_streams_and_never_ends_with_other_bytes_than_are_kept(tests, admin):
    load_concepts(io.BytesIO(CONCEPTS.encode()))
    decide(admin, "Glucose", GLUCOSE)
    release, omop = frozen(admin, "Q1"), Choices("omop")
    first, alike = (release_download(release, omop).chunks for _ in range(2))
    load_concepts(io.BytesIO(CONCEPTS.replace("\n11\t", "\n99\t").encode()))
    unlike = release_download(release, omop).chunks
    assert not release.files.exists()
    assert b"".join(first) == b"".join(alike) == b"".join(release_download(release, omop).chunks)
    with pytest.raises(CatalogError, match="other bytes"):
        list(unlike)


def test_a_lost_file_is_reported_and_never_written_anew(tests, admin, client_for):
    decide(admin, "Glucose", GLUCOSE)
    client, release, other = client_for("viewer"), frozen(admin, "Q1"), frozen(admin, "Q2")
    download(client, release).getvalue()
    release.files.get().file.delete(save=False)
    MappingRelease.objects.get(name="Q2").snapshot.delete(save=False)
    compared = client.get(release.get_absolute_url(), {"against": other.pk, "download": 1})
    for response in (download(client, release), download(client, other), compared):
        assert (response.status_code, "from a backup" in response.text) == (503, True)


def test_a_release_remembers_that_a_code_had_another_meaning(loinc, admin, client_for):
    load_concepts(io.BytesIO(CONCEPTS.encode()))
    upload(admin, f"code,term,unit,loinc\nG,Glucose,mg/dL,{GLUCOSE}\nG,Glucose,mmol/L,\n", use_codes=True)
    release, client = frozen(admin, "Q1"), client_for("viewer")
    assert (download(client, release, "omop").status_code, release.files.count()) == (409, 0)
    assert [row["source_code"] for row in downloaded(download(client, release, "omop", key="unit"))] == ["G|mg/dL|"]


@pytest.mark.parametrize("newer_first", [True, False])
def test_two_releases_are_compared_from_the_older_to_the_newer(tests, admin, client_for, newer_first):
    decide(admin, "Glucose", GLUCOSE)
    decide(admin, "Creat", CREATININE)
    mistake = decide(admin, "Comment", SODIUM)
    old = frozen(admin, "Q1")
    undo_action(user=admin, action=mistake)
    decide(admin, "Glucose", MOLAR_GLUCOSE)
    decide(admin, "NA", SODIUM)
    decide(admin, "Creat", CREATININE, bulk=True)
    new = frozen(admin, "Q2")
    shown, other = (new, old) if newer_first else (old, new)
    client, query = client_for("viewer"), {"against": other.pk}
    page = client.get(shown.get_absolute_url(), query)
    assert ("From Q1 to Q2" in page.text, page.context["counts"]) == (True, {"changed": 1, "added": 1, "removed": 1})
    rows = downloaded(client.get(shown.get_absolute_url(), query | {"download": 1}))
    assert [(row["change"], row["term"], row["old_loinc"], row["new_loinc"]) for row in rows] == [
        ("added", "NA", "", SODIUM),
        ("changed", "Glucose", GLUCOSE, MOLAR_GLUCOSE),
        ("removed", "Comment", SODIUM, ""),
    ]
