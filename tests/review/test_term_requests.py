"""From “No suitable code” to a request, an interim code, and the term in a later release."""

import csv
import io

import pytest
from django.urls import reverse

from catalogs.errors import CatalogError, ConflictError
from catalogs.loinc_releases.loading import load_release, switch_release
from catalogs.mappings.erasure import erase_upload
from catalogs.mappings.site_changes import merge_sites
from catalogs.mappings.undo import undo_action
from catalogs.models import Action
from review.models import TermMatch, TermRequest
from review.term_requests.matching import with_matches
from review.term_requests.rows import unrequested_rows
from review.term_requests.writing import create_request, dismiss_match, edit_request
from tests.api.conftest import _fresh_rate_limits, api, api_for  # noqa: F401

ROWS = {
    "novel": (("north", "ZON", "Zonulin", "ng/mL", "Serum", "Gut", 50), "triage", "2161-8 2160-0"),
    "novel_again": (("north", "ZON", "ZONULIN", "ng/mL", "Serum", "Celiac", 40), "triage", "2160-0"),
    "novel_south": (("south", "ZON", "Zonulin", "ng/mL", "Serum", "Gut", 30), "triage", "2160-0"),
}
AXES = {"component": "Zonulin", "property": "MCnc", "time": "Pt", "system": "Ser/Plas", "scale": "Qn"}
DETAILS = AXES | {"description": "=A marker of gut permeability", "units": "ng/mL"}


@pytest.fixture
def uncoded(lab, press):
    lab.novel_upload = lab.add(ROWS)
    for name in ROWS:
        press("terminologist", "decide", rows=lab.seen(name), pick="no_suitable_code")
    return lab


@pytest.fixture
def requested(uncoded, terminologist):
    return create_request(user=terminologist, term=uncoded["novel"], **DETAILS)


def status_of(request):
    return TermRequest.objects.visible().get(pk=request.pk).status


def load_later_release(folder):
    """With made-up terms for zonulin in serum and in urine, and for something else."""
    terms = list(csv.DictReader(io.StringIO((folder / "Loinc.csv").read_text())))
    known = {term["LOINC_NUM"]: term for term in terms}
    for code, like, name in (
        ("999901-1", "2161-8", "Zonulin"),
        ("999902-9", "2160-0", "Zonulin"),
        ("999903-7", "2160-0", "Occludin"),
    ):
        terms.append({key: text.replace("Creatinine", name) for key, text in known[like].items()} | {"LOINC_NUM": code})
    with (folder / "Later.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, terms[0])
        writer.writeheader()
        writer.writerows(terms)
    return load_release(path=folder / "Later.csv")


def test_the_form_starts_from_what_the_row_bears_out_and_saves_once(uncoded, client_for):
    client, url = client_for("terminologist"), reverse("review:term_request_new", args=[uncoded.ids["novel"]])
    draft = client.get(url).context["form"].initial
    assert {name: draft[name] for name in (*AXES, "units")} == AXES | {"units": "ng/mL"}
    refused = client.post(url, DETAILS | {"units": ""})
    assert "needs the units" in refused.text
    assert "gut permeability" in refused.text
    assert (
        client.post(url, DETAILS).url == client.post(url, DETAILS).url == TermRequest.objects.get().get_absolute_url()
    )
    late = client_for("qa").post(url, DETAILS | {"description": "A colleague's words"}).text
    assert "already has a request" in late
    assert "A colleague&#x27;s words" in late
    assert uncoded.names(unrequested_rows()) == ["novel_south"]
    assert not unrequested_rows(uncoded["novel"].site)


def test_only_a_test_with_no_exact_code_and_no_request_may_have_one(requested, uncoded, press, terminologist):
    press("terminologist", "decide", rows=uncoded.seen("sodium"), pick="2951-2")
    press("terminologist", "decide", rows=uncoded.seen("potassium"), pick="2823-3", equivalence="broader")
    for name, reason in (("glucose", "No suitable code"), ("sodium", "No suitable code"), ("novel_again", "already")):
        with pytest.raises(CatalogError, match=reason):
            create_request(user=terminologist, term=uncoded[name], **DETAILS)
    assert status_of(create_request(user=terminologist, term=uncoded["potassium"], **DETAILS)) == "draft"


def test_a_stale_edit_is_refused_and_keeps_what_was_typed(requested, qa, client_for):
    edit_request(user=qa, request=requested, version=0, method="IA")
    with pytest.raises(ConflictError):
        edit_request(user=qa, request=requested, version=0, method="LC/MS/MS")
    url = reverse("review:term_request_edit", args=[requested.pk])
    form = client_for(qa).post(url, DETAILS | {"version": 0, "project": "Celiac study"}).context["form"]
    assert (form["project"].value(), form["version"].value()) == ("Celiac study", 1)
    assert TermRequest.objects.values_list("method", "project").get() == ("IA", "")


def test_an_interim_code_is_a_decision_on_the_tests_rows_and_goes_in_the_export(requested, uncoded, client_for):
    client, url = client_for("terminologist"), reverse("review:term_request_code", args=[requested.pk])
    values = {"rows": uncoded.seen("novel", "novel_again"), "code": "2161-8", "equivalence": "inexact"}
    assert "A check conflicts with 2161-8" in client.post(url, values).text
    assert set(uncoded.mapped().values()) == {"EXCLUDED"}
    client.post(url, values | {"confirmed": "true"})
    assert uncoded.mapped() == {"novel": "2161-8", "novel_again": "2161-8", "novel_south": "EXCLUDED"}
    assert (uncoded["novel"].mapping.equivalence, status_of(requested)) == ("inexact", "draft")

    text = client.get(reverse("review:term_requests_download")).getvalue().decode("utf-8-sig")
    (line,) = csv.DictReader(io.StringIO(text))
    assert [line[name] for name in ("Local test name", "Local order (panel) name", "System")] == [
        "Zonulin",
        "Gut",
        "Ser/Plas",
    ]
    assert line["Description"] == "'=A marker of gut permeability"
    assert line["Nearest LOINC name"] == "Creatinine [Mass/volume] in Urine"


def test_a_request_gives_its_code_to_a_row_of_its_test_that_was_decided_apart(requested, uncoded, press, api):  # noqa: F811
    interim = {"pick": "2160-0", "equivalence": "broader", "confirmed": "true"}
    press("terminologist", "decide", rows=uncoded.seen("novel"), **interim)
    assert uncoded.mapped()["novel_again"] == "EXCLUDED"
    path = f"term-requests/{requested.pk}/"
    api.post(f"{path}code/", rows=api.get(path).json()["rows"], loinc="2161-8", equivalence="exact", confirmed=True)
    assert uncoded.mapped() == {"novel": "2161-8", "novel_again": "2161-8", "novel_south": "EXCLUDED"}


def test_a_later_release_brings_a_notice_and_then_the_code(requested, uncoded, api, tmp_path, run_jobs, terminologist):  # noqa: F811
    path = f"term-requests/{requested.pk}/"
    assert api.post(f"{path}status/", status="submitted").json()["submitted_on"]
    release = load_later_release(tmp_path)
    run_jobs()
    (match,) = api.results("term-requests/", status="matched")[0]["matches"]
    assert (match["loinc"], match["differences"], match["is_usable"]) == ("999902-9", [], False)
    assert set(uncoded.mapped().values()) == {"EXCLUDED"}

    switch_release(release)
    shown = api.get(path).json()
    assert shown["matches"][0]["is_usable"]
    assert api.post(f"{path}code/", rows=shown["rows"], loinc="999902-9", equivalence="exact").status_code == 200
    assert api.post(f"{path}code/", rows=shown["rows"], loinc="2160-0", equivalence="exact").status_code == 409
    assert (status_of(requested), with_matches().count()) == ("fulfilled", 0)
    undo_action(user=terminologist, action=Action.objects.first())
    assert (status_of(requested), with_matches().count()) == ("submitted", 1)

    dismiss_match(user=terminologist, request=requested, code="999902-9")
    api.post(f"{path}edit/", version=0, method="IA")
    run_jobs()
    assert not with_matches().exists()


def test_a_request_follows_its_row_through_a_merge_and_is_erased_with_it(requested, uncoded, admin):
    requested.matches.create(release=requested.release, code="2160-0")
    merge_sites(user=admin, site=uncoded["novel"].site, into=uncoded["novel_south"].site)
    assert TermRequest.objects.visible().get().source_term == uncoded["novel_south"]
    erase_upload(user=admin, upload=uncoded.novel_upload)
    assert not TermRequest.objects.exists()
    assert not TermMatch.objects.exists()
