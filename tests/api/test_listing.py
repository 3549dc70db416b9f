import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from review.models import Claim


def terms(results):
    return [result.get("source_term", result)["term"] for result in results]


def test_pages_hold_every_row_once(lab, api):
    page, seen = api.get("source-terms/", page_size=4).json(), []
    assert (page["count"], len(page["results"])) == (9, 4)
    while page:
        seen += [result["id"] for result in page["results"]]
        page = page["next"] and api.client.get(page["next"]).json()
    assert seen == list(lab.ids.values())
    assert api.get("source-terms/", page=2).status_code == 404


def test_the_three_catalogs_take_the_pages_filters(lab, api_for, map_row):
    map_row("sodium", "2951-2")
    map_row("comment", "EXCLUDED", exclusion_reason="not_a_test")
    viewer = api_for("viewer")
    sites = {site["name"]: site["id"] for site in viewer.results("sites/")}
    assert terms(viewer.results("source-terms/", site=sites["south"], sort="term")) == ["Chloride", "WBC"]
    assert terms(viewer.results("mappings/")) == ["Comment", "NA"]
    (sodium,) = viewer.results("mappings/", status="coded")
    assert (sodium["code"], sodium["mapping"]["decided_by"]) == ("007", "terminologist")
    assert viewer.get(f"source-terms/{sodium['id']}/").json() == sodium
    (used,) = viewer.results("loinc-terms/", used="true")
    assert used["long_name"] == sodium["mapping"]["loinc_name"]
    assert viewer.results("loinc-terms/", q="2951-2")[0] == viewer.get("loinc-terms/2951-2/").json() == used


def test_suggestions_are_of_open_rows_and_hand_none_out(lab, api, map_row):
    map_row("sodium", "2951-2")
    ready = api.results("suggestions/", lane="ready")
    assert terms(ready) == ["Potassium", "Chloride"]
    assert ready[0]["loinc"] == ready[0]["candidates"][0]["loinc"] == "2823-3"
    assert ready[0]["candidates"][0]["loinc_name"].startswith("Potassium")
    assert not Claim.objects.exists()


def test_a_list_costs_the_same_queries_however_long(lab, api, map_row):
    for name in ("sodium", "potassium", "chloride"):
        map_row(name, "2951-2")
    for path in ("source-terms/", "mappings/", "suggestions/"):
        counts = []
        for size in (1, 100):
            with CaptureQueriesContext(connection) as queries:
                api.results(path, page_size=size, **({"status": "coded"} if path == "source-terms/" else {}))
            counts.append(len(queries))
        assert counts[0] == counts[1], path


def test_a_filter_that_cannot_be_read_is_refused_not_ignored(lab, api):
    for path in ("source-terms/", "mappings/", "mappings/export/", "suggestions/", "findings/", "loinc-terms/"):
        for query in ({"sight": 1}, {"site": 999}, {"q": ["a", "b"]}, {"page_size": 1001}, {"q": "\0"}):
            response = api.get(path, **query)
            assert (response.status_code, list(response.json()["problems"])) == (400, list(query)), path
    assert api.get("mappings/export/", unknown_as_zero=0).status_code == 400


@pytest.mark.parametrize(
    "path", ["jobs/first/", "loinc-terms/", "loinc-terms/2951-2/", f"source-terms/{10**30}/", "jobs/1/"]
)
def test_what_is_not_there_is_not_found(api, path):
    response = api.get(path)
    assert (response.status_code, response.json()["code"]) == (404, "not_found")
