import pytest
from django.urls import reverse

from catalogs.exports import freezing
from catalogs.exports.freezing import start_freezing
from catalogs.mappings.site_changes import merge_sites, rename_site
from catalogs.mappings.undo import undo_action
from catalogs.models import MappingRelease, Site
from tests.catalogs.support import CREATININE, GLUCOSE, MOLAR_GLUCOSE, SODIUM, decide, downloaded


@pytest.mark.parametrize("frozen_at_once", [0, 100], ids=["by a job", "at once"])
def test_a_release_shows_its_filter(tests, admin, client_for, monkeypatch, run_jobs, frozen_at_once):
    monkeypatch.setattr(freezing, "FROZEN_AT_ONCE", frozen_at_once)
    decide(admin, "Glucose", GLUCOSE)
    client, north = client_for(admin), Site.objects.get(name="north")
    freeze = f"{reverse('catalogs:freeze')}?site={north.pk}&status=coded&sort=term"
    client.post(freeze, {"name": "North"})
    run_jobs()
    for page in (freeze, reverse("catalogs:mapping_releases"), MappingRelease.objects.get().get_absolute_url()):
        text = client.get(page).text
        assert ("Site: north" in text, "Status: Mapped to a code" in text, "Sort by" in text) == (True, True, False)
    (listed,) = client.get(reverse("api:releases")).json()["results"]
    assert listed["filters"] == [["Site", "north"], ["Status", "Mapped to a code"]]


@pytest.mark.parametrize("is_recorded", [True, False])
def test_what_a_filter_left_out_is_not_called_removed(tests, admin, client_for, is_recorded):
    decide(admin, "Glucose", GLUCOSE)
    decide(admin, "Creat", CREATININE)
    decide(admin, "Comment", "EXCLUDED", exclusion_reason="not_a_test")
    sodium = decide(admin, "NA", SODIUM)
    whole = start_freezing(user=admin, name="All", query="")
    undo_action(user=admin, action=sodium)
    part = start_freezing(user=admin, name="North", query=f"site={Site.objects.get(name='north').pk}&status=coded")
    if not is_recorded:
        MappingRelease.objects.filter(pk=part.pk).update(filters=None, conflict_count=None)
    client = client_for(admin)
    page = client.get(part.get_absolute_url(), {"against": whole.pk})
    assert (page.context["counts"], "different filters" in page.text) == ({"removed": 1, "left_out": 2}, True)
    rows = downloaded(client.get(part.get_absolute_url(), {"against": whole.pk, "download": 1}))
    assert {row["term"]: row["change"] for row in rows} == {"NA": "removed", "Comment": "left_out", "Creat": "left_out"}


@pytest.mark.parametrize("query", ["", "status=coded"])
def test_releases_are_compared_across_a_change_of_sites(tests, admin, client_for, query):
    decide(admin, "Glucose", GLUCOSE)
    decide(admin, "Creat", CREATININE)
    sodium = decide(admin, "NA", SODIUM)
    before = start_freezing(user=admin, name="Before", query=query)
    north, south = Site.objects.all()
    merge_sites(user=admin, site=north, into=south)
    rename_site(user=admin, site=south, name="whole")
    undo_action(user=admin, action=sodium)
    decide(admin, "Glucose", MOLAR_GLUCOSE)
    after = start_freezing(user=admin, name="After", query=query)
    rows = downloaded(client_for(admin).get(after.get_absolute_url(), {"against": before.pk, "download": 1}))
    assert {row["term"]: row["change"] for row in rows} == {"NA": "removed", "Glucose": "changed"}
