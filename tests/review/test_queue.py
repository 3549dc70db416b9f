from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from catalogs.mappings.deciding import Choice, set_mappings
from catalogs.mappings.targets import Target
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import Site, SiteLimit
from review.models import Claim
from review.queue import claims
from review.queue.open_rows import ReviewQueue, Sort

TRIAGE = ["glucose", "creatinine", "comment", "wbc"]
READY = ["sodium", "potassium", "chloride"]


def test_the_queue_lists_one_row_of_each_group_by_volume(listed):
    assert listed("terminologist") == TRIAGE + READY


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"lane": "ready"}, READY),
        ({"reason": "excluded"}, ["comment"]),
        ({"min_confidence": 99}, READY),
        ({"min_confidence": 99, "lane": "ready"}, READY),
        ({"min_confidence": 100, "lane": "ready"}, []),
        ({"max_confidence": 50}, ["glucose"]),
        ({"min_volume": 700}, TRIAGE[:3]),
        ({"q": "gluc cmp"}, ["glucose_cmp"]),
        ({"q": "007"}, ["sodium"]),
        ({"q": "%"}, []),
        ({"q": "_"}, []),
        ({"q": "CL"}, ["chloride"]),
        ({"sort": "low-volume", "lane": "ready"}, READY[::-1]),
        ({"sort": "confidence"}, [*READY, "creatinine", "comment", "wbc", "glucose_cmp"]),
        ({"sort": "site", "lane": "triage"}, TRIAGE),
        ({"lane": "neither"}, []),
    ],
)
def test_filters_and_order_come_from_the_url(listed, filters, expected):
    assert listed("terminologist", **filters) == expected


def test_a_word_that_many_rows_have_finds_the_same_rows_as_a_rare_one(listed, monkeypatch):
    monkeypatch.setattr("review.queue.base.BATCH", 1)
    assert listed("viewer", q="mmol") == READY
    assert listed("viewer", q="gluc cmp") == ["glucose_cmp"]


def test_filtering_by_site_and_upload(lab, listed):
    later = lab.add({"urea": (("east", "BUN", "Urea nitrogen", "mg/dL", "Serum", "", 1), "triage", "3094-0")})
    assert listed("viewer", site=lab["wbc"].site_id) == ["wbc", "chloride"]
    assert listed("viewer", upload=later.pk) == ["urea"]
    assert listed("viewer", sort="upload")[0] == "urea"
    assert all(len(listed("viewer", sort=sort)) == 8 for sort in Sort.values)


def test_withdrawn_rows_leave_the_queue(lab, listed, admin):
    withdraw_upload(user=admin, upload=lab.upload)
    assert listed("terminologist") == []


def test_two_people_are_handed_different_rows(listed, monkeypatch):
    monkeypatch.setattr(claims, "BATCH", 4)
    assert listed("viewer") == TRIAGE
    assert listed("terminologist") == TRIAGE
    assert listed("qa") == READY
    assert listed("admin") == []
    assert listed("admin", show="all") == TRIAGE
    assert listed("terminologist") == TRIAGE


def test_rows_come_back_when_their_holder_stops_working(listed):
    listed("terminologist")
    Claim.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert listed("qa") == TRIAGE + READY


def test_a_row_opened_by_its_link_names_the_colleague_who_has_it(lab, listed, client_for):
    listed("qa")
    response = client_for("terminologist").get(reverse("review:screen"), {"row": lab.ids["glucose_cmp"]})
    assert "qa has this row in hand" in response.text


def test_the_list_is_lengthened_as_it_runs_out(lab, listed, press, monkeypatch):
    monkeypatch.setattr(claims, "BATCH", 1)
    assert listed("terminologist") == ["glucose"]
    assert press("terminologist", "next", listed=lab.ids["glucose"]).context["term"] == lab["creatinine"]


def test_assigned_rows_leave_other_peoples_queues(lab, listed, client_for, terminologist):
    client_for("qa").post(f"{reverse('review:assign')}?lane=ready", {"to": terminologist.pk, "limit": 2})
    assert listed("qa", lane="ready") == ["chloride"]
    assert listed("qa", assignee=terminologist.pk) == READY[:2]
    assert listed(terminologist, show="mine") == READY[:2]

    client_for("qa").post(f"{reverse('review:assign')}?assignee={terminologist.pk}", {"to": ""})
    assert listed(terminologist, show="mine") == []


def test_rows_of_someone_who_left_go_back_to_everyone(lab, listed, client_for, terminologist):
    client_for("qa").post(reverse("review:assign"), {"to": terminologist.pk})
    assert listed("qa") == []
    terminologist.is_active = False
    terminologist.save()
    assert listed("qa") == TRIAGE + READY


def test_rows_are_not_assigned_by_or_to_someone_who_may_not_edit_them(lab, listed, client_for, terminologist):
    SiteLimit.objects.create(user=terminologist).sites.add(lab["wbc"].site)
    url = f"{reverse('review:assign')}?site={lab['glucose'].site_id}"
    assert "may not edit the site" in client_for("qa").post(url, {"to": terminologist.pk}).text
    assert client_for(terminologist).post(url, {"to": terminologist.pk}).status_code == 403
    assert client_for("viewer").post(url, {"to": terminologist.pk}).status_code == 403
    assert listed(terminologist, show="mine") == []


def test_empty_states_say_what_to_do(db, client_for):
    assert "LOINC is not loaded yet" in client_for("terminologist").get(reverse("review:screen")).text


@pytest.mark.parametrize("page", ["screen", "ready", "inbox", "approvals", "activity", "assign"])
def test_a_page_makes_no_more_queries_for_more_rows(lab, press, client_for, page):
    Site.objects.update(needs_approval=True)

    def queries_after_adding(count, start):
        names = [f"row{number}" for number in range(start, start + count)]
        lab.add({name: (("north", name, f"Sodium {name}", "mmol/L", "", "", 1), "ready", "2951-2") for name in names})
        for name in names[::3]:
            press("terminologist", "accept_row", rows=lab.seen(name))
            press("terminologist", "note", rows=lab.seen(name), kind="comment", text="Checked")
        client = client_for("qa")
        client.get(reverse(f"review:{page}"))
        with CaptureQueriesContext(connection) as queries:
            assert client.get(reverse(f"review:{page}")).status_code == 200
        return len(queries)

    assert queries_after_adding(3, 0) == queries_after_adding(12, 3)


def test_the_first_rows_of_both_lanes_are_those_of_the_whole_order(lab, terminologist):
    for queue in (ReviewQueue(terminologist, sort=sort) for sort in Sort.values):
        whole = list(queue.matching().values_list("pk", "group_key"))
        sizes = range(1, len(whole) + 2)
        assert [queue.first(queue.matching(), size) for size in sizes] == [whole[:size] for size in sizes]


def test_a_long_queue_says_that_it_has_more_rows_than_were_counted(lab, client_for, monkeypatch):
    monkeypatch.setattr("mapping_workbench.common.counting.MOST_COUNTED", 3)
    screen = client_for("viewer").get(reverse("review:screen")).text
    assert ">6</strong>+ to review" in screen
    assert ">3 ready to accept" in screen


def test_a_sifted_queue_is_counted_in_full_only_within_a_site(lab, client_for, monkeypatch):
    monkeypatch.setattr("review.queue.open_rows.MOST_COUNTED_WHEN_SIFTING", 1)
    client, url = client_for("viewer"), reverse("review:screen")
    assert ">2</strong>+ to review" in client.get(url, {"panel": "BMP"}).text
    assert ">5</strong> to review" in client.get(url, {"panel": "BMP", "site": lab["glucose"].site_id}).text


def test_a_common_word_finds_the_same_rows_as_a_rare_one(listed, monkeypatch):
    rare = listed("viewer", q="serum BMP")
    monkeypatch.setattr("review.queue.base.BATCH", 2)
    assert listed("viewer", q="serum BMP") == rare == ["glucose", "creatinine", *READY]


def test_someone_who_loses_every_race_but_the_last_still_gets_rows(lab, make_user, terminologist, monkeypatch):
    colleague, claim, lost = make_user("qa"), claims.claim, []

    def just_too_late(user, keys):
        if len(lost) < 5:
            lost.append(claim(colleague, keys))
        return claim(user, keys)

    monkeypatch.setattr(claims, "BATCH", 1)
    monkeypatch.setattr(claims, "claim", just_too_late)
    assert lab.names(entry.term for entry in claims.hand_out(ReviewQueue(terminologist))) == ["potassium"]


def test_a_row_decided_between_reading_the_queue_and_claiming_is_not_handed_out(
    lab, make_user, terminologist, monkeypatch
):
    colleague, claim = make_user("qa"), claims.claim

    def after_a_colleagues_decision(user, keys):
        set_mappings(user=colleague, choices=[Choice(lab.ids["creatinine"], 0, Target("2160-0"))])
        return claim(user, keys)

    monkeypatch.setattr(claims, "claim", after_a_colleagues_decision)
    assert lab.names(entry.term for entry in claims.hand_out(ReviewQueue(terminologist)))[:2] == ["glucose", "comment"]
