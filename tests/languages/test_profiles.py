"""A site's units and language: on the Sites page, in the preview and in the API."""

import re

import pytest
from django.urls import reverse

from catalogs.loinc_releases.loading import load_release
from catalogs.mappings.site_changes import merge_sites
from catalogs.models import Site, SourceTerm
from catalogs.sites.profiles import likely_unit_system, set_profile
from catalogs.sites.settings import limit_to_sites
from predictions.models import Prediction
from predictions.predicting.engine_rows import engine_row, read_rows
from tests.catalogs.support import answer, decide, send, term, upload

IRON = "2498-4"
POLISH_FILE = "term,unit\nŻelazo,umol/L\nGlukoza,mmol/L\nPotas,mmol/L\nKwas moczowy,umol/L\n"


@pytest.fixture
def client(client_for):
    return client_for("terminologist")


@pytest.fixture
def north(loinc, admin, run_jobs):
    upload(admin, "site,term,unit\nnorth,Żelazo,ug/dL\nsouth,Sodium,mmol/L\n")
    run_jobs()
    return Site.objects.get(name="north")


def profile(name="north"):
    return Site.objects.values_list("unit_system", "language").get(name=name)


def suggestion(name):
    return Prediction.objects.current().get(source_term__term=name)


def proposed(page):
    return {field.name: field.value() for field in page.context["preview"].profile.fields}


def test_a_change_on_the_sites_page_predicts_that_sites_rows_again(north, client, run_jobs):
    url, elsewhere = reverse("catalogs:site_profile", args=[north.pk]), suggestion("Sodium")
    assert suggestion("Żelazo").suggestion != IRON
    assert url in client.get(reverse("catalogs:sites")).text
    assert "Italian" not in client.get(url).text, "its file is damaged"
    chosen = {"unit_system": "conventional", "language": "pl"}
    assert "Conventional (mg/dL), Polish" in client.post(url, chosen, follow=True).text
    run_jobs()
    assert (suggestion("Żelazo").suggestion, suggestion("Sodium")) == (IRON, elsewhere)
    client.post(url, chosen)
    assert not run_jobs()


def test_only_someone_who_may_edit_the_site_changes_its_profile(north, client, api, admin, terminologist):
    limit_to_sites(user=admin, person=terminologist, sites=Site.objects.filter(name="south"))
    url = reverse("catalogs:site_profile", args=[north.pk])
    assert url not in client.get(reverse("catalogs:sites")).text
    assert client.post(url, {"language": "pl"}).status_code == 403
    assert api.post(f"sites/{north.pk}/profile/", language="pl").status_code == 403
    assert profile() == ("", "")


def test_the_api_sets_one_part_and_leaves_the_other(north, api):
    path = f"sites/{north.pk}/profile/"
    api.post(path, language="pl")
    assert api.post(path, unit_system="si").json()["language"] == "pl"
    refused = api.post(path, language="fi")
    assert (refused.status_code, "pl (Polish)" in refused.text) == (422, True)
    assert api.post(path, unit_system="metric").status_code == 400
    api.post(path, language="")
    assert profile() == ("si", "")


def test_the_apis_suggestions_follow_the_site_unless_told_otherwise(north, api, admin):
    def first(site, **more):
        response = api.post("suggest/", rows=[{"site": site, "term": "Żelazo", "unit": "ug/dL"}], **more)
        return response.json()["results"][0]["loinc"]

    set_profile(user=admin, site=north, language="pl")
    assert first("north") == first("unknown", language="pl") == IRON
    assert IRON not in (first("south"), first("north", language="en"))
    assert api.post("suggest/", rows=[{"term": "Rauta"}], language="fi").status_code == 422


def test_searches_find_terms_by_a_sites_language(north, client, api, admin):
    in_review = reverse("review:search", args=[term("Żelazo").pk])
    assert not api.results("loinc-terms/", q="żelazo")
    set_profile(user=admin, site=north, language="pl")
    for query in ("żelazo", "żel", "iron"):
        assert IRON in [found["code"] for found in api.results("loinc-terms/", q=query)]
        assert IRON in client.get(in_review, {"query": query}).text


def test_the_preview_proposes_a_profile_and_the_import_saves_what_was_confirmed(loinc, client, run_jobs):
    page = answer(client, send(client, POLISH_FILE), press="read")
    assert proposed(page) == {"unit_system": "si", "language": "pl"}
    page = answer(client, page, press="read", unit_system="", language="pl")
    assert (proposed(page), Site.objects.exists()) == ({"unit_system": "", "language": "pl"}, False)
    answer(client, page, **proposed(page))
    run_jobs()
    assert (profile(), suggestion("Potas").suggestion) == (("", "pl"), "2823-3")


def test_the_profile_is_proposed_before_the_site_is_named(loinc, client):
    assert proposed(send(client, POLISH_FILE)) == {"unit_system": "si", "language": "pl"}


def test_a_proposal_follows_the_columns_unless_a_person_has_changed_it(loinc, client):
    page = answer(client, send(client, POLISH_FILE), press="read", column_0="context", column_1="term")
    assert proposed(page) == {"unit_system": "", "language": ""}
    on_page = dict(re.findall(r'name="(proposed_\w+)" value="(\w*)"', page.text))
    chosen = {"column_0": "term", "column_1": "unit", "unit_system": "conventional", "language": ""}
    page = answer(client, page, press="read", **on_page, **chosen)
    assert proposed(page) == {"unit_system": "conventional", "language": "pl"}


def test_a_proposal_that_nobody_saw_is_not_saved(loinc, client, run_jobs):
    answer(client, send(client, POLISH_FILE))
    run_jobs()
    assert profile() == ("", "")


def test_a_file_never_replaces_what_a_site_has_said(north, client, admin, run_jobs):
    set_profile(user=admin, site=north, unit_system="conventional")
    page = answer(client, send(client, POLISH_FILE), press="read")
    assert proposed(page) == {"language": "pl"}
    answer(client, page, unit_system="si", language="pl")
    run_jobs()
    assert (profile(), suggestion("Potas").suggestion) == (("conventional", "pl"), "2823-3")


def test_no_language_is_proposed_for_english_or_for_one_that_loinc_lacks(loinc, client):
    for names in ("Glucose\nIron, total\nPotassium", "Rauta\nVirtsahappo\nValkosolut"):
        assert proposed(answer(client, send(client, f"term\n{names}\n"), press="read"))["language"] == ""


@pytest.mark.parametrize(
    ("units", "system"),
    [
        ("mmol/L µmol/l nmol/L g/L", "si"),
        ("mmol/L mmol/L mg/dL g/dl ng/mL", "conventional"),
        ("mmol/L mmol/L umol/L nmol/L mg/dL mg/dL mg/dL", ""),
        ("% U/L mmol/L", ""),
    ],
)
def test_the_units_are_proposed_only_where_the_file_shows_them(units, system):
    assert likely_unit_system(units.split()) == system


def test_every_reader_gives_the_engine_the_profile_and_a_translated_correction(north, admin):
    set_profile(user=admin, site=north, unit_system="si", language="pl")
    decide(admin, "Żelazo", IRON, corrected_specimen="mocz")
    row, terms = term("Żelazo"), SourceTerm.objects.filter(site=north)
    assert [found for found, _ in read_rows(terms)] == [engine_row(row)]
    ((corrected, _),) = read_rows(terms, corrected=True)
    assert corrected == engine_row(row, row.mapping)
    assert (corrected.unit_system, corrected.english) == ("si", ("iron", "", "urine"))


def test_a_release_without_the_language_leaves_the_site_working(north, client, admin, bare_table, run_jobs):
    set_profile(user=admin, site=north, language="pl")
    load_release(path=bare_table)
    run_jobs()
    assert engine_row(term("Żelazo")).english is None
    url = reverse("catalogs:site_profile", args=[north.pk])
    assert (
        "pl (not in this LOINC release)" in client.post(url, {"unit_system": "si", "language": "pl"}, follow=True).text
    )
    assert profile() == ("si", "pl")


def test_a_merge_keeps_what_either_site_has_said(north, admin):
    south = Site.objects.get(name="south")
    set_profile(user=admin, site=north, unit_system="si", language="pl")
    set_profile(user=admin, site=south, unit_system="conventional")
    merge_sites(user=admin, site=north, into=south)
    assert profile("south") == ("conventional", "pl")
