from catalogs.importing.uploads import import_file
from catalogs.models import LoincTerm, Site, SiteLimit
from review.audit.schedule import request_audit
from review.models import Decision


def refusal(response):
    return response.status_code, response.json()["code"]


def test_a_decision_is_recorded_as_on_the_page_and_can_be_undone(lab, api, api_for, rows):
    written = api.post("decisions/", rows=rows("glucose", "glucose_cmp"), loinc="2345-7").json()
    assert lab.mapped() == {"glucose": "2345-7", "glucose_cmp": "2345-7"}
    assert [(term["version"], term["mapping"]["trust"]) for term in written["source_terms"]] == [(1, "single")] * 2
    assert {decision.outcome for decision in Decision.objects.all()} == {Decision.Outcome.ACCEPTED}
    assert api_for("viewer").post(f"actions/{written['action']}/undo/").status_code == 403
    assert api.post(f"actions/{written['action']}/undo/").json() == {"undone": 2, "left_alone": 0}
    assert lab.mapped() == {}


def test_a_stale_decision_conflicts_and_saves_nothing_even_when_confirmed(lab, api_for, rows, map_row):
    read_earlier = rows("glucose", "glucose_cmp")
    map_row("glucose_cmp", "2339-0")
    response = api_for("qa").post("decisions/", rows=read_earlier, loinc="2345-7", confirmed=True)
    assert refusal(response) == (409, "stale")
    assert response.json()["source_terms"] == [lab.ids["glucose_cmp"]]
    assert lab.mapped() == {"glucose_cmp": "2339-0"}


def test_overruling_a_check_or_replacing_a_mapping_needs_confirming(lab, api, rows, map_row):
    response = api.post("decisions/", rows=rows("creatinine"), loinc="2161-8")
    assert refusal(response) == (409, "needs_confirmation")
    assert response.json()["conflicts"]
    assert lab.mapped() == {}
    map_row("creatinine", "2161-8")
    assert api.post("decisions/", rows=rows("creatinine"), loinc="2160-0").json()["source_terms"] == [
        lab.ids["creatinine"]
    ]
    assert lab.mapped() == {"creatinine": "2161-8"}


def test_a_target_that_the_pages_refuse_is_refused(lab, api, rows):
    LoincTerm.objects.filter(code="2339-0").update(status="DEPRECATED", replacements="2345-7")
    assert api.post("decisions/", rows=rows("glucose"), loinc="2339-0").json()["replacements"] == ["2345-7"]
    for loinc in ("0000-0", "EXCLUDED", "keep"):
        assert refusal(api.post("decisions/", rows=rows("glucose"), loinc=loinc)) == (422, "refused")
    assert (
        api.post("decisions/", rows=rows("glucose"), loinc="2345-7", exclusion_reason="not_a_test").status_code == 400
    )
    assert api.post("decisions/", rows=[{"source_term": lab.ids["glucose"]}], loinc="2345-7").status_code == 400
    assert lab.mapped() == {}


def test_roles_and_site_limits_hold(lab, api, api_for, rows, terminologist):
    SiteLimit.objects.create(user=terminologist).sites.add(Site.objects.get(name="south"))
    for caller in (api, api_for("viewer")):
        assert caller.post("decisions/", rows=rows("sodium"), loinc="2951-2").status_code == 403
        assert caller.post("acceptances/", rows=rows("sodium")).status_code == 403
    assert api.post("acceptances/", rows=rows("chloride")).status_code == 200
    assert lab.mapped() == {"chloride": "2075-0"}


def test_bulk_accept_takes_what_was_read_and_only_from_the_ready_lane(lab, api, rows, map_row):
    assert refusal(api.post("acceptances/", rows=rows("glucose"))) == (422, "refused")
    read_earlier = rows("sodium", "potassium")
    lab.predict({"sodium": ("ready", "2075-0")})
    map_row("potassium", "2075-0")
    written = api.post("acceptances/", rows=read_earlier).json()
    assert (written["skipped"], written["source_terms"][0]["mapping"]["trust"]) == ([lab.ids["potassium"]], "bulk")
    assert lab.mapped() == {"sodium": "2951-2", "potassium": "2075-0"}


def test_a_second_person_approves(lab, api, api_for, rows, map_row):
    Site.objects.update(needs_approval=True)
    assert map_row("sodium", "2951-2")["source_terms"][0]["awaits_approval"]
    assert api.post("approvals/", rows=rows("sodium")).status_code == 403
    (term,) = api_for("qa").post("approvals/", rows=rows("sodium")).json()["source_terms"]
    assert (term["awaits_approval"], term["mapping"]["approved_by"]) == (False, "qa")


def test_a_finding_is_listed_until_it_is_ruled_on(lab, api, admin, run_jobs):
    history = b"site,term,unit,specimen,loinc\neast,Creatinine,mg/dL,Urine,2160-0\n"
    import_file(user=admin, name="history.csv", content=history, use_codes=True)
    request_audit(admin)
    run_jobs()
    assert api.results("findings/", cause="status") == []
    (finding,) = api.results("findings/", cause="conflict")
    term = finding["source_term"]
    assert term["mapping"]["loinc"] == "2160-0"
    seen = [{"source_term": term["id"], "version": term["version"]}]
    assert api.post("rulings/", rows=seen, loinc="2161-8").json()["source_terms"][0]["mapping"]["loinc"] == "2161-8"
    assert api.results("findings/") == []
    assert refusal(api.post("rulings/", rows=seen, loinc="keep")) == (409, "stale")
