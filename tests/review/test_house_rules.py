"""House rules through the pages and the API, with the real engine on the demo's LOINC."""

import pytest
from django.urls import reverse
from django.utils import timezone

from catalogs.importing.uploads import import_file
from catalogs.loinc_releases.loading import load_release
from catalogs.mappings.erasure import erase_upload
from catalogs.mappings.site_changes import merge_sites, remove_site
from catalogs.mappings.targets import Target
from catalogs.mappings.undo import undo_action
from catalogs.models import Site, SourceTerm
from mapping_workbench.jobs.models import Job
from predictions.engine.house_rules.rule import Axis, Rule, Scope
from predictions.house_rules import make_rules
from predictions.models import HouseRule, Prediction
from predictions.predicting import open_rows
from predictions.schedule import request_training
from review.audit.rulings import KEEP, rule
from review.audit.schedule import request_audit
from review.deciding.decisions import Seen, decide
from review.demo.catalog import write_loinc_csv
from review.forms.house_rules import rule_query
from review.house_rules.offers import find_offers
from review.models import Cause, Finding, RuleOffer
from tests.api.conftest import _fresh_rate_limits, api, api_for  # noqa: F401

# Each count's code with no method, and as an automated count.
COUNTS = {
    "WBC": ("26464-8", "6690-2"),
    "RBC": ("26453-1", "789-8"),
    "Platelets": ("26515-7", "777-3"),
    "Neutrophils": ("26499-4", "751-8"),
    "Lymphocytes": ("26474-7", "731-0"),
    "Monocytes": ("26484-6", "742-7"),
    "Eosinophils": ("26449-9", "711-2"),
    "Basophils": ("26444-0", "704-7"),
}
METHODLESS, AUTOMATED = ({name: codes[place] for name, codes in COUNTS.items()} for place in (0, 1))
NO_METHOD_IN_CBC = Rule(Axis.METHOD, "", Scope(panel="CBC"))
AUTOMATED_IN_CBC = NO_METHOD_IN_CBC._replace(preferred="Automated count")


def upload(user, site, rows, **options):
    lines = "".join(f"{term},10*3/uL,Blood,{panel},{code}\n" for term, panel, code in rows)
    content = f"term,unit,specimen,panel,loinc\n{lines}".encode()
    return import_file(user=user, name="counts.csv", content=content, site=site, **options)


def suggestions(site="north"):
    current = Prediction.objects.current().of_open_rows().filter(source_term__site__name=site)
    return dict(current.values_list("source_term__term", "suggestion"))


def seen(name, panel="CBC"):
    term = SourceTerm.objects.get(term=name, panel=panel, site__name="north")
    return [Seen(term.pk, term.version, getattr(term.predictions.current().first(), "pk", None))]


@pytest.fixture
def north(admin, tmp_path, run_jobs):
    write_loinc_csv(tmp_path / "Loinc.csv")
    load_release(path=tmp_path / "Loinc.csv")
    upload(admin, "north", [(name, "CBC", "") for name in COUNTS])
    run_jobs()
    return Site.objects.get()


def test_a_rule_is_previewed_saved_shown_changed_and_ended(north, admin, client_for, run_jobs):
    upload(admin, "south", [("WBC", "CBC", "")])
    make_rules(user=admin, site=north, rules=[AUTOMATED_IN_CBC])
    run_jobs()
    assert suggestions() == AUTOMATED
    client, elsewhere = client_for("terminologist"), suggestions("south")

    typed = {"prefer": "method:", "panel": " cbc "}
    preview = client.get(reverse("house_rules:rule", args=[north.pk]), typed).context["preview"]
    assert {coded.row.term: after.code for coded, _, after in preview.open_rows} == METHODLESS
    assert (preview.rule, preview.replaces.rule) == (NO_METHOD_IN_CBC, AUTOMATED_IN_CBC)
    saving = reverse("house_rules:make", args=[north.pk]), {"rule": rule_query(preview.rule)}
    assert [f"That ended {admin}" in client.post(*saving, follow=True).text for _ in range(2)] == [True, False]
    assert "getting new suggestions" in client.get(reverse("review:grid")).text
    run_jobs()
    assert (suggestions(), suggestions("south")) == (METHODLESS, elsewhere)
    sentence = "For panel “CBC”, prefer no method."
    assert sentence in client.get(reverse("review:grid")).text
    assert sentence in client.get(reverse("review:screen"), {"row": seen("WBC")[0].source_term_id}).text

    for who in ("qa", "terminologist"):
        client_for(who).post(reverse("house_rules:end", args=[HouseRule.objects.last().pk]))
    run_jobs()
    assert not Prediction.objects.current().exclude(house_rules=[]).exists()
    history = client.get(reverse("house_rules:site", args=[north.pk])).context["page"]
    assert [(old.preferred, old.made_by.username, old.ended_by.username) for old in history] == [
        ("", "terminologist", "qa"),
        ("Automated count", "admin", "terminologist"),
    ]


def test_a_persons_decision_on_the_same_test_beats_a_rule(north, admin, run_jobs):
    upload(admin, "north", [("WBC", "Sepsis", "")])
    decide(user=admin, rows=seen("WBC"), target=Target(AUTOMATED["WBC"]))
    make_rules(user=admin, site=north, rules=[Rule(Axis.METHOD, "")])
    run_jobs()
    assert suggestions() == METHODLESS | {"WBC": AUTOMATED["WBC"]}


def test_a_rule_made_while_rows_are_being_predicted_reaches_them(north, admin, run_jobs, monkeypatch):
    store = open_rows.store_predictions

    def store_late(**predicted):
        monkeypatch.setattr(open_rows, "store_predictions", store)
        make_rules(user=admin, site=north, rules=[NO_METHOD_IN_CBC])
        run_jobs()  # finds no prediction of the new row
        store(**predicted)

    make_rules(user=admin, site=north, rules=[AUTOMATED_IN_CBC])
    run_jobs()
    upload(admin, "north", [("Platelet count", "CBC", "")])
    Job.objects.filter(state=Job.State.QUEUED).delete()
    monkeypatch.setattr(open_rows, "store_predictions", store_late)
    open_rows.predict_rows([seen("Platelet count")[0].source_term_id], timezone.now())
    assert suggestions()["Platelet count"] == AUTOMATED["Platelets"]
    run_jobs()
    assert suggestions()["Platelet count"] == METHODLESS["Platelets"]


def test_the_audit_lists_mappings_against_a_rule_until_a_person_answers(north, admin, run_jobs):
    def against():
        run_jobs()
        findings = Finding.objects.open().filter(cause=Cause.HOUSE_RULE)
        return dict(findings.values_list("source_term__term", "suggestion"))

    upload(admin, "north", [("RBC", "CBC", AUTOMATED["RBC"])], use_codes=True)
    decide(user=admin, rows=seen("WBC"), target=Target(AUTOMATED["WBC"]))
    make_rules(user=admin, site=north, rules=[NO_METHOD_IN_CBC])
    decide(user=admin, rows=seen("Platelets"), target=Target(AUTOMATED["Platelets"]))  # an exception, made knowingly
    assert against() == {name: METHODLESS[name] for name in ("WBC", "RBC")}
    assert not SourceTerm.objects.filter(mapping__suspicion__isnull=False).exists()

    rule(user=admin, rows=seen("WBC"), target=Target(KEEP))
    request_audit()
    assert against() == {"RBC": METHODLESS["RBC"]}


def test_like_overrides_bring_an_offer_that_can_be_undone_or_declined(north, admin, client_for, run_jobs):
    make_rules(user=admin, site=north, rules=[Rule(Axis.METHOD, "Automated count")])
    run_jobs()
    shown = {name: seen(name) for name in COUNTS}

    def override(name):
        written = decide(user=admin, rows=shown[name], target=Target(METHODLESS[name]))
        run_jobs()
        return written.action

    override("WBC"), override("RBC")
    assert not RuleOffer.objects.exists()
    third = override("Platelets")
    (offer,) = client_for("qa").get(reverse("review:grid")).context["offers"]
    assert (offer.axis, offer.preferred, offer.overrides) == ("method", "", 3)
    assert "Make this a house rule" not in client_for("viewer").get(reverse("review:grid")).text
    undo_action(user=admin, action=third)
    run_jobs()
    assert not RuleOffer.objects.exists()

    override("Monocytes")
    client_for("qa").post(reverse("house_rules:decline", args=[RuleOffer.objects.get().pk]))
    override("Basophils")
    assert not RuleOffer.objects.waiting().exists()


@pytest.mark.once
def test_no_offer_would_end_a_rule_that_nobody_goes_against(north, admin, run_jobs):
    def offered():
        find_offers(north.pk)
        return [offer.rule for offer in RuleOffer.objects.all()]

    for name in ("WBC", "RBC", "Platelets"):
        decide(user=admin, rows=seen(name), target=Target(METHODLESS[name]))
    (wanted,) = offered()
    (other,) = make_rules(user=admin, site=north, rules=[wanted._replace(preferred="Test strip")])
    assert other.rule.topic not in [rule.topic for rule in offered()]


@pytest.mark.once
def test_retraining_withdraws_an_offer_that_it_has_outdated(north, admin, run_jobs):
    decide(user=admin, rows=seen("WBC"), target=Target(METHODLESS["WBC"]))
    run_jobs()
    RuleOffer.objects.create(site=north, overrides=3, exceptions=0, **RuleOffer.fields_of(AUTOMATED_IN_CBC))
    request_training()
    run_jobs()
    assert not RuleOffer.objects.exists()


def test_back_chooses_no_answer(browse, north, admin, run_jobs):
    """The questions change once one is answered, and a browser would put the old choices on the new ones."""
    upload(admin, "north", [(f"{name} count", "", "") for name in COUNTS])
    run_jobs()
    page = browse("terminologist", reverse("house_rules:questions", args=[north.pk]))
    page.locator(".answer input").first.check()
    page.goto("/")
    page.go_back()
    assert page.locator(".answer input").count() > page.locator(".answer input:checked").count() == 0


def test_an_answer_does_what_its_question_showed(north, admin, api, run_jobs):  # noqa: F811
    # In a CBC the counts are plainly automated. Under no panel, the method is open.
    upload(admin, "north", [(f"{name} count", "", "") for name in COUNTS])
    run_jobs()
    rules = f"sites/{north.pk}/house-rules/"
    question = api.results(f"{rules}questions/")[0]
    answer = question["answers"][0]
    assert "which method" in question["text"]
    preview, before = api.post(f"{rules}preview/", **answer["rule"]).json(), suggestions()
    (made,) = api.post(f"{rules}make/", rules=[answer["rule"]]).json()["results"]
    run_jobs()
    changed = dict(suggestions().items() - before.items())
    assert changed == {row["term"]: row["preferred_loinc"] for row in preview["open_rows"]}
    assert {(row["term"], row["preferred_loinc"]) for row in answer["examples"]} <= changed.items()
    assert answer["changes"] == len(changed)
    assert question["text"] not in [other["text"] for other in api.results(f"{rules}questions/")]

    name = next(iter(changed))
    row = {"site": "north", "term": name, "unit": "10*3/uL", "specimen": "Blood"}
    (unstored,) = api.post("suggest/", rows=[row]).json()["results"]
    assert (unstored["loinc"], unstored["house_rules"]) == (changed[name], [made["text"]])
    assert api.post(f"house-rules/{made['id']}/end/").json()["ended_by"] == "terminologist"
    assert (len(api.results(rules)), len(api.results(rules, include_ended="true"))) == (0, 1)


def test_a_slip_is_refused_and_saves_nothing(north, api):  # noqa: F811
    good = {"axis": "method", "preferred": "automated COUNT"}
    for bad, message in [
        (good | {"panel": "CB"}, "No row of north has the panel “CB”"),
        (good | {"loinc_class": "HEM"}, "has the class “HEM”"),
        ({"axis": "system", "preferred": "Serum"}, "has the system “Serum”"),
        ({"axis": "system", "preferred": ""}, "Say which system"),
        ({"axis": "scale", "preferred": "Qn"}, "presence, quantity, titer"),
        (good | {"preferred": ""}, "the same rows and the same axis"),
    ]:
        response = api.post(f"sites/{north.pk}/house-rules/make/", rules=[good, bad])
        assert (response.status_code, message in response.json()["detail"]) == (422, True)
    assert not HouseRule.objects.exists()


def test_rules_follow_a_merge_and_go_with_an_erased_panel_or_a_removed_site(north, admin, run_jobs):
    upload(admin, "south", [("WBC", "cbc", "")])
    private = upload(admin, "south", [("RBC", "Bed 4", "")])
    south, empty = Site.objects.get(name="south"), Site.objects.create(name="empty")
    in_bed = Rule(Axis.METHOD, "", Scope(panel="Bed 4"))
    make_rules(user=admin, site=north, rules=[AUTOMATED_IN_CBC])
    make_rules(user=admin, site=south, rules=[NO_METHOD_IN_CBC, in_bed])
    make_rules(user=admin, site=empty, rules=[Rule(Axis.METHOD, "")])
    RuleOffer.objects.create(site=south, **RuleOffer.fields_of(in_bed), overrides=3, exceptions=0, declined_by=admin)
    merge_sites(user=admin, site=south, into=north)
    run_jobs()
    assert [stored.rule for stored in north.house_rules.in_force()] == [AUTOMATED_IN_CBC, in_bed]
    assert north.rule_offers.exists()

    erase_upload(user=admin, upload=private)
    remove_site(user=admin, site=empty)
    assert [stored.panel for stored in HouseRule.objects.all()] == ["CBC", "cbc"]
    assert not RuleOffer.objects.exists()
