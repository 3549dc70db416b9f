"""Looking up, and suggesting without storing."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

from django.db import connection
from django.test.utils import CaptureQueriesContext

from catalogs.importing.uploads import import_file
from catalogs.models import Site
from predictions.predicting import engine_cache
from review.api.views import batches
from tests.api.conftest import Api

GLUCOSE = {"site": "north", "code": "GLU", "term": "Glucose", "unit": "mg/dL", "specimen": "Serum", "panel": "BMP"}


def test_a_look_up_gives_mappings_in_order_and_never_a_suggestion(lab, api_for, map_row):
    viewer = api_for("viewer")
    batch = [
        GLUCOSE | {"unit": "mmol/L"},
        GLUCOSE | {"code": " GLU "},
        GLUCOSE | {"term": "GLUCOSE", "panel": "CMP"},
        GLUCOSE | {"site": "south"},
    ]

    def found():
        results = viewer.post("lookup/", rows=batch).json()["results"]
        return [(each["status"], each["mapping"] and each["mapping"]["loinc"]) for each in results]

    map_row("glucose", "2345-7")
    assert found() == [("unknown", None), ("mapped", "2345-7"), ("open", None), ("unknown", None)]
    Site.objects.update(panels_inherit=True)
    assert found()[2] == ("inherited", "2345-7")
    Site.objects.update(needs_approval=True)
    assert found()[1:3] == [("awaiting_approval", None)] * 2


def test_suggestions_are_those_that_an_upload_gets_and_nothing_is_stored(lab, api_for, admin, run_jobs):
    viewer, batch = api_for("viewer"), [{"term": "Sodium", "unit": "mmol/L"}, {"term": "Creat", "unit": "umol/L"}]
    viewer.get("sites/")  # the day's first use of a token is noted
    with CaptureQueriesContext(connection) as queries:
        results = viewer.post("suggest/", rows=[row | {"site": "east"} for row in batch]).json()["results"]
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    upload = import_file(user=admin, name="a.csv", content=b"term,unit\nSodium,mmol/L\nCreat,umol/L\n", site="east")
    run_jobs()
    stored = viewer.results("suggestions/", upload=upload.pk)
    assert results == [{name: each[name] for name in results[0]} for each in stored]
    assert results[0]["loinc_name"].startswith("Sodium")


def test_the_engine_stays_ready_but_knows_each_decision_at_once(lab, api, map_row, monkeypatch):
    built, build = [], engine_cache.Suggester
    monkeypatch.setattr(engine_cache, "Suggester", lambda *inputs: built.append(1) or build(*inputs))

    def precedent():
        return api.post("suggest/", rows=[GLUCOSE]).json()["results"][0]["votes"].get("precedent")

    action = map_row("glucose", "2339-0")["action"]
    assert [precedent(), precedent(), len(built)] == ["2339-0", "2339-0", 1]
    api.post(f"actions/{action}/undo/")
    assert precedent() is None


def test_suggesting_needs_loinc_and_readable_result_values(api):
    assert "LOINC" in api.post("suggest/", rows=[GLUCOSE]).json()["detail"]
    for summary in ({"middle": 1}, {"median": "nan"}):
        assert api.post("suggest/", rows=[GLUCOSE | {"summary": summary}]).status_code == 400


def test_calls_that_wait_for_the_engine_never_hold_every_thread(transactional_db, api, monkeypatch):
    engine_is_free = threading.Event()
    monkeypatch.setattr(batches, "suggest_rows", lambda rows: engine_is_free.wait(60) and [])

    def status():
        try:
            return Api(api.secret).post("suggest/", rows=[GLUCOSE]).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        answered = as_completed([pool.submit(status) for _ in range(4)])
        first = next(answered).result()
        engine_is_free.set()
        assert [first, *(call.result() for call in answered)] == [429, 200, 200, 200]
