import pytest
from django.urls import reverse

from catalogs.importing.derived_orders import derive_orders, proposed_orders
from catalogs.mappings.deciding import Choice, set_mappings
from catalogs.mappings.erasure import uploads_sharing_rows
from catalogs.mappings.targets import Target
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import Site, SiteLimit, SourceTerm, Upload
from review.queue.open_rows import ReviewQueue
from tests.catalogs.support import upload
from tests.orders.support import (
    BMP,
    CHLORIDE,
    CREATININE,
    GLUCOSE,
    GLUCOSE_IN_MOLES,
    LIPIDS,
    POTASSIUM,
    RESULTS,
    SODIUM,
    order,
    suggestion_for,
)


@pytest.fixture
def site(release, terminologist):
    upload(terminologist, RESULTS)
    return Site.objects.get()


@pytest.fixture
def derived(site, terminologist, run_jobs):
    made = derive_orders(user=terminologist, site=site, panels=["Admission set", "Sugar check"])
    run_jobs()
    return made


def test_the_page_previews_and_then_makes_the_ticked_orders_once(site, terminologist, client_for):
    client, url = client_for(terminologist), reverse("catalogs:site_orders", args=[site.pk])
    first, second = (proposed for proposed, _ in client.get(url).context["listed"])
    assert [each[:3] for each in (first, second)] == [("Admission set", "Serum", 5), ("Sugar check", "Serum", 1)]
    assert not SourceTerm.objects.orders().exists()
    assert "Choose from 1" in client.post(url, {"member": "x"}).text
    assert "Made 1 order." in client.post(url, {"member": first.first_member}, follow=True).text
    assert "has one already" in client.post(url, {"member": first.first_member}).text
    assert [term.term for term in SourceTerm.objects.orders()] == ["Admission set"]
    assert (Upload.objects.count(), Upload.objects.first().gone_count) == (2, 0)


def test_derived_orders_can_be_withdrawn_and_derived_again(site, terminologist):
    made = derive_orders(user=terminologist, site=site, panels=["Sugar check"])
    assert list(uploads_sharing_rows(Upload.objects.last())) == [made]
    withdraw_upload(user=terminologist, upload=made)
    assert (SourceTerm.objects.count(), len(proposed_orders(site))) == (6, 2)
    assert derive_orders(user=terminologist, site=site, panels=["Sugar check"]).new_count == 1


def test_deriving_calls_no_earlier_order_gone(site, terminologist):
    for panel in ("Sugar check", "Admission set"):
        derive_orders(user=terminologist, site=site, panels=[panel])
    assert not Upload.objects.filter(gone_count__gt=0).exists()


def test_a_panel_that_is_an_orders_local_code_is_not_proposed(site, terminologist):
    upload(terminologist, "code,term,kind\nSUGAR CHECK,Glucose,order\n")
    assert [proposed.panel for proposed in proposed_orders(site)] == ["Admission set"]


@pytest.mark.parametrize("panel", ["=SUM(A1)", "'+x", "Total", 'a,"b"', "Smith, John", "12345", "Größe; klein"])
def test_a_panels_name_becomes_the_orders_unchanged(site, terminologist, panel):
    SourceTerm.objects.filter(panel="Sugar check").update(panel=panel)
    derive_orders(user=terminologist, site=site, panels=[panel])
    assert SourceTerm.objects.orders().get().term == panel


def test_the_api_derives_under_the_same_rights(site, api_for, make_user):
    limited = make_user("terminologist", "limited")
    SiteLimit.objects.create(user=limited)
    path, api = f"sites/{site.pk}/orders/", api_for("qa")
    panels = [each["panel"] for each in api.results(f"sites/{site.pk}/proposed-orders/")]
    assert [api_for(who).post(path, panels=panels).status_code for who in ("viewer", limited)] == [403, 403]
    assert api.post(path, panels=panels).json()["new_count"] == 2
    assert api.post(path, panels=panels).status_code == 422


def test_an_order_follows_its_members_and_is_filtered_as_one(derived, terminologist, run_jobs):
    assert suggestion_for(order("Admission set")).suggestion == BMP
    assert suggestion_for(order("Sugar check")).suggestion == GLUCOSE_IN_MOLES
    sizes = [ReviewQueue(terminologist, kind=kind).matching().count() for kind in ("order", "result", "")]
    assert sizes == [2, 6, 8]
    member = SourceTerm.objects.get(panel="Sugar check")
    set_mappings(user=terminologist, choices=[Choice(member.pk, member.version, Target(GLUCOSE))])
    run_jobs()
    assert suggestion_for(order("Sugar check")).suggestion == GLUCOSE


def test_the_members_are_shown_beside_loincs(derived, client_for, api):
    pk = order("Admission set").pk
    page = client_for("viewer").get(reverse("review:screen"), {"row": pk}).text
    assert f"5 of its 5 members are in LOINC's panel {BMP}" in page
    assert "“metabolic”" in page
    assert "“panel”" not in page  # an order need not call itself one
    pairs = api.get(f"source-terms/{pk}/members/").json()["pairs"]
    assert [(pair["member"] and pair["member"]["term"], pair["loinc"], pair["match"]) for pair in pairs] == [
        ("Sodium", SODIUM, "same"),
        ("Potassium", POTASSIUM, "same"),
        ("Chloride", CHLORIDE, "same"),
        ("Glucose", GLUCOSE, "similar"),
        ("Creatinine", CREATININE, "same"),
        (None, "17861-6", "optional"),
    ]
    other = api.get(f"source-terms/{pk}/members/", loinc=LIPIDS).json()["pairs"]
    assert [pair["match"] for pair in other] == ["only_here"] * 5 + ["required"] * 3
