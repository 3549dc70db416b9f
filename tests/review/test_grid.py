"""The grid: listing open rows, and accepting the ticked ones by page and by API."""

import csv
import io
import re

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from catalogs.models import Action, ExclusionReason, Site, SourceTerm
from catalogs.selectors import training_history
from predictions.engine import records
from predictions.engine.records import Candidate, Lane, Reason
from predictions.engine.suggester import Suggester
from predictions.models import Prediction, SpotCheck
from predictions.predicting.open_rows import predict_rows
from predictions.predicting.storing import shared_now
from review.models import Claim, Decision, QueuedRow
from tests.api.conftest import _fresh_rate_limits, api, api_for, rows  # noqa: F401
from tests.support.accessibility import problems
from tests.support.screen import key


@pytest.fixture(params=["page", "api"])
def tick(request, lab, press, api, rows):  # noqa: F811
    """Read some rows, and return a function that accepts them. A keyword changes that row's code."""

    def read(*names, **picks):
        names = (*names, *picks)
        if request.param == "api":
            seen = [
                row | ({"loinc": picks[name]} if name in picks else {})
                for name, row in zip(names, rows(*names), strict=True)
            ]
            return lambda **more: api.post("grid-acceptances/", rows=seen, **more)
        values = {"rows": lab.seen(*names), **{f"pick-{lab.ids[name]}": code for name, code in picks.items()}}
        return lambda **more: press("terminologist", "grid_accept", **values, **more)

    return read


@pytest.fixture
def groups(lab, client_for):
    def read(**filters):
        context = client_for("terminologist").get(reverse("review:grid"), filters).context
        return {group.heading: lab.names(line.term for line, _ in group.lines) for group in context.get("groups") or []}

    return read


def test_the_ticked_rows_are_one_action_that_teaches_and_can_be_undone(lab, tick, press):
    accept = tick("glucose", "comment", "sodium", wbc="6690-2")
    accept()
    assert lab.mapped() == {"glucose": "2345-7", "comment": "EXCLUDED", "sodium": "2951-2", "wbc": "6690-2"}
    assert [row[-1] for row in training_history()] == ["bulk"] * 4
    assert sorted(Decision.objects.values_list("outcome", flat=True)) == ["accepted"] * 3 + ["picked"]
    press("terminologist", "undo", Action.objects.get(kind="bulk").pk)
    accept()  # as from a page that was left open
    assert lab.mapped() == {}


def test_the_code_that_was_shown_is_saved_whatever_is_suggested_since(lab, tick):
    accept = tick("wbc")
    lab.predict({"wbc": ("triage", "6690-2")})
    accept()
    assert lab.mapped() == {"wbc": "26464-8"}


def test_rows_that_changed_meanwhile_are_left_alone(lab, tick, press):
    accept = tick("glucose", "creatinine", "wbc", "sodium", "potassium")
    press("qa", "decide", rows=lab.seen("glucose_cmp"), pick="2339-0", confirmed="true")
    press("qa", "decide", rows=lab.seen("creatinine"), pick="2161-8", confirmed="true")
    press("qa", "note", rows=lab.seen("wbc"), kind="flag")
    press("qa", "leave_out", unticked=lab.ids["sodium"])
    accept()
    assert lab.mapped() == {"glucose_cmp": "2339-0", "creatinine": "2161-8", "potassium": "2823-3"}


def test_a_colleague_who_only_opens_the_same_rows_costs_no_tick(lab, tick, client_for):
    accept = tick("sodium", wbc="6690-2")
    client_for("qa").get(reverse("review:grid"))
    accept()
    assert lab.mapped() == {"sodium": "2951-2", "wbc": "6690-2"}


def test_changing_a_code_keeps_the_page_from_colleagues(lab, client_for):
    client = client_for("terminologist")
    line, _ = client.get(reverse("review:grid")).context["groups"][0].lines[0]
    Claim.objects.update(expires_at=timezone.now())
    client.get(reverse("review:grid_pick", args=[line.prediction.pk]), {"pick": "2339-0"})
    assert "groups" not in client_for("qa").get(reverse("review:grid")).context


def test_the_page_names_the_rows_that_it_left_alone(lab, press, client_for):
    seen, client = lab.seen("wbc", "sodium"), client_for("terminologist")
    client.get(reverse("review:grid"))  # which keeps its rows from being handed to the colleague
    press("qa", "note", rows=lab.seen("wbc"), kind="flag")
    client.post(reverse("review:grid_accept"), {"rows": seen})
    assert "Left 1 row alone: “WBC”" in client.get(reverse("review:grid")).text


def test_a_mapping_is_never_replaced(lab, tick, press):
    press("qa", "decide", rows=lab.seen("wbc"), pick="6690-2")
    tick(wbc="26464-8")(confirmed=True)
    assert lab.mapped() == {"wbc": "6690-2"}


def test_a_conflict_stops_them_all_until_it_is_confirmed(lab, tick):
    accept = tick("sodium", creatinine="2161-8")
    assert "as 2161-8. Specimen" in accept().text
    assert lab.mapped() == {}
    accept(confirmed=True)
    assert lab.mapped() == {"sodium": "2951-2", "creatinine": "2161-8"}
    assert Decision.objects.get(change__source_term=lab["creatinine"]).overruled.startswith("Specimen")


def test_a_runner_up_that_conflicts_with_its_row_is_marked(lab, client_for, monkeypatch):
    def suggest(_, asked):
        candidates = (Candidate("2160-0", 0.6), Candidate("2161-8", 0.3), Candidate("38483-4", 0.1))
        return [records.Prediction("2160-0", 0.6, Lane.TRIAGE, Reason.LOW_CONFIDENCE, "", candidates, {})] * len(asked)

    monkeypatch.setattr(Suggester, "suggest", suggest)
    predict_rows([lab.ids["creatinine"]], shared_now())
    page = client_for("qa").get(reverse("review:grid"), {"q": "creatinine"}).text
    (marked,) = re.findall(r'class="link conflicts" title="(.*?)"', page)
    assert re.match(r"2161-8 .* Conflicts with the row: The row says serum", marked)
    assert 'data-takes="38483-4"' in page


@pytest.mark.parametrize(
    ("codes", "shown"),
    [
        ("20578-1 4092-3 4090-7", ["… Plasma --trough", "… Plasma --peak"]),
        ("24113-3 13952-7 5196-1", ["… core Ab …", "… virus surface Ag [Presence] …"]),
        ("2345-7 14749-6 6690-2", ["[Moles/volume]", "Leukocytes [#/volume] in Blood by Automated count"]),
    ],
)
def test_a_runner_up_shows_what_sets_it_apart(lab, client_for, codes, shown):
    lab.predict({"wbc": ("triage", codes)})
    page = client_for("qa").get(reverse("review:grid"), {"q": "wbc"}).text
    assert re.findall(r'data-takes="[\d-]+">(.*?)</button>', page) == shown


def test_a_code_that_loinc_lacks_stops_them_all(lab, tick):
    assert tick("sodium", wbc="1-1")(confirmed=True).status_code == 422
    assert lab.mapped() == {}


def test_a_tick_is_no_spot_check(lab, tick):
    Prediction.objects.filter(source_term=lab["wbc"]).update(is_spot_check=True)
    tick("wbc")()
    assert (set(lab.mapped()), SpotCheck.objects.count()) == ({"wbc"}, 0)


def test_rows_are_filtered_and_grouped(groups, listed):
    assert groups(sort="panel", site="", max_confidence=90) == {
        "BMP": ["glucose", "creatinine", "comment"],
        "CBC": ["wbc"],
        "CMP": ["glucose_cmp"],
        "Renal": ["glucose_renal"],
    }
    assert list(groups(sort="specimen")) == ["", "Blood", "Serum"]
    assert list(groups(sort="confidence")) == ["99% and over", "70 to 89%", "50 to 69%"]
    assert groups(sort="class")["HEM/BC"] == groups(loinc_class="hem/bc")[""] == ["wbc"]
    assert listed("terminologist", panel="cmp", specimen="Serum") == ["glucose_cmp"]


def test_a_page_takes_no_more_queries_for_more_rows(lab, client_for):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            client.get(reverse("review:grid"), {"sort": "panel"})
        return len(captured)

    client = client_for("terminologist")
    queries()
    few = queries()
    lab.add({n: (("north", f"T{n}", f"Test {n}", "", "", f"P{n}", 1), "triage", "2345-7 2339-0") for n in range(210)})
    assert queries() == few
    assert "1–200 of 219" in client.get(reverse("review:grid")).text
    for last_or_beyond in (2, 9):
        assert client.get(reverse("review:grid"), {"page": last_or_beyond}).text.count("data-row=") == 19


def test_a_failure_after_the_frame_was_sent_is_told_in_the_page(lab, client_for):
    def lose_the_database(execute, sql, *rest):
        if QueuedRow._meta.db_table in sql:
            raise OperationalError
        return execute(sql, *rest)

    client = client_for("terminologist")
    client.raise_request_exception = False
    with connection.execute_wrapper(lose_the_database):
        page = client.get(reverse("review:grid")).text
    assert "The database is not answering." in page
    assert page.rstrip().endswith("</html>")


def test_only_rows_reviewed_individually_at_the_site_make_its_record(lab, press, client_for):
    press("qa", "decide", rows=lab.seen("glucose_cmp", "glucose_renal"), pick="2339-0", confirmed="true")
    press("qa", "grid_accept", rows=lab.seen("comment"))
    (group,) = client_for("qa").get(reverse("review:grid")).context["groups"]
    records = {line.term.term: record for line, record in group.lines if record}
    assert records == {"Creatinine": (0, 1)}


def test_a_list_downloads_with_its_suggestions(lab, client_for, api):  # noqa: F811
    client = client_for("viewer")
    for response in (
        client.get(reverse("review:download"), {"panel": "CBC"}),
        api.get("suggestions/export/", panel="CBC"),
    ):
        (row,) = csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig")))
        wanted = {"term": "WBC", "suggestion": "26464-8", "runner_up": "6690-2", "runner_up_differs_in": "method"}
        assert row.items() >= wanted.items()
    assert client.get(reverse("review:download"), {"format": "xlsx"}).getvalue().startswith(b"PK")


def test_a_row_in_review_shows_its_panel_mates_at_its_site(lab, press, client_for):
    press("qa", "decide", rows=lab.seen("glucose"), pick="2339-0", confirmed="true")
    mates = client_for("qa").get(reverse("review:screen"), {"row": lab.ids["comment"]}).context["panel_mates"]
    assert [mate.code for mate in mates] == ["2160-0", "2339-0", "2951-2", "2823-3"]


def test_a_name_of_one_letter_has_its_panel_mates_named_above_the_candidates(lab, client_for):
    lab.add({name: (("east", "", name, "", "", "Chemistry", ""), "triage", "2345-7") for name in ("H", "Icterus")})
    pages = (client_for("qa").get(reverse("review:screen"), {"row": lab.ids[name]}).text for name in ("H", "Icterus"))
    assert ["Panel-mates</a> Icterus" in page or "Panel-mates</a> H" in page for page in pages] == [True, False]


def test_without_result_counts_the_panel_mates_are_the_nearest_in_the_file(lab, client_for):
    lab.add({n: (("east", "", f"Test {n}", "", "", "Pä", ""), "triage", "2345-7") for n in range(14)})
    mates = client_for("qa").get(reverse("review:screen"), {"row": lab.ids[7]}).context["panel_mates"]
    assert sorted(lab.names(mate.term for mate in mates)) == [2, 3, 4, 5, 6, 8, 9, 10, 11, 12]


def test_one_of_many_sites_is_chosen_by_keyboard_and_by_mouse(lab, browse):
    Site.objects.bulk_create(Site(name=f"Clinic {number}") for number in range(60))
    page = browse("terminologist", "/review/grid/")
    site, lines = page.get_by_label("Site", exact=True), page.locator("#scan tr[data-row]")
    site.press("s")
    page.get_by_role("button", name="Filter").click()
    expect(lines).to_have_count(2)
    expect(site.locator(":checked")).to_have_text("south")
    site.click()
    site.select_option(label="north")
    page.get_by_role("button", name="Filter").click()
    expect(lines).to_have_count(7)


def test_a_long_group_is_ticked_whole(lab, browse):
    lab.add({n: (("north", f"T{n}", f"Test {n}", "", "", "A", 1), "triage", "2345-7") for n in range(55)})
    page = browse("terminologist", "/review/grid/?sort=panel")
    page.wait_for_selector("body[data-state=ready]")
    page.get_by_role("button", name="Tick or untick these").first.click()
    expect(page.locator("[data-ticked]")).to_have_text("55")


def test_a_printed_grid_has_its_codes(lab, browse):
    page = browse("terminologist", "/review/grid/")
    page.emulate_media(media="print")
    expect(page.locator("#scan [data-changes]").last).to_be_visible()


def test_an_empty_grid_has_its_keys(lab, browse):
    page = browse("terminologist", "/review/grid/?q=nothing")
    key(page, "?")
    expect(page.locator("#help")).to_be_visible()


def test_by_keyboard(lab, browse):
    page = browse("terminologist", "/review/grid/")
    page.on("dialog", lambda leaving: leaving.accept())
    ticked = page.locator("#scan input:checked")
    expect(ticked).to_have_count(0)
    key(page, "x", "2", "e", "2", "/")
    expect(page.locator("#results input")).to_have_count(2)
    found = problems(page)
    page.keyboard.type("6690-2")
    page.wait_for_selector("#results [data-query='6690-2']")
    key(page, "Enter", "Shift+A")
    expect(page.locator("#confirm")).to_contain_text("“Creatinine” as 2161-8")
    assert found + problems(page) == []
    key(page, "n", "Shift+A")
    expect(page.locator(".notice.success")).to_have_text("Accepted 3 rows.")
    assert lab.mapped() == {"glucose": "2345-7", "comment": "EXCLUDED", "wbc": "6690-2"}

    key(page, "x", "k")
    with page.expect_popup() as opened:
        key(page, "o")
    opened.value.wait_for_selector("#workbench")
    expect(ticked).to_have_count(1)
    page.goto("/")
    page.go_back()
    expect(page.locator("#accept-ticked")).to_be_disabled()
    expect(ticked).to_have_count(0)
    key(page, "z")
    expect(page.locator("#scan tr[data-row]")).to_have_count(9)


def test_changing_like_rows_and_ticking_down_to_a_row(lab, browse):
    lab.predict({"glucose": ("triage", "2345-7 2339-0 14749-6")})
    page = browse("terminologist", "/review/grid/")
    key(page, "3", "l")  # glucose takes its second runner-up, and so do its two twins
    expect(page.locator("#scan .changed")).to_have_count(3)
    expect(page.locator("#scan input:checked")).to_have_count(1)
    key(page, "x", "k", "x", "j", "Shift+X")  # creatinine is ticked and then unticked
    ticked = page.locator("#scan tr:has(input:checked) th")
    expect(ticked).to_have_text(["Glucose", "Comment", "WBC"])
    expect(page.locator("#scan .ticked th")).to_have_text(["Glucose", "Comment", "WBC"])
    expect(page.locator("#scan .left-open th")).to_have_text(["Creatinine"])
    page.get_by_role("button", name="26464-8").click()
    page.locator("#results").get_by_text("6690-2").click()
    expect(page.locator("#scan .changed")).to_have_count(4)


def test_ticking_the_rest_keeps_to_what_was_read(lab, browse):
    lab.predict({"glucose_cmp": ("triage", "2345-7 2339-0")})
    page = browse("terminologist", "/review/grid/")
    first, twin, creatinine = (
        page.locator(f"[data-row='{lab[name].pk}']") for name in ("glucose", "glucose_cmp", "creatinine")
    )
    twin.locator(".number").first.click()
    key(page, "2", "l")
    expect(page.locator("#scan .changed")).to_have_count(2)
    expect(first.locator(".changed")).to_have_count(0)
    creatinine.locator(".number").first.click()
    key(page, "s")
    page.wait_for_selector("body[data-state=ready]")
    first.get_by_role("button", name="Not a test").click()
    expect(first.locator(".changed")).to_have_count(1)
    page.wait_for_selector("body[data-state=ready]")
    page.get_by_role("button", name="tick the rest").click()
    expect(page.locator("#scan tr:has([name=rows]:enabled:not(:checked)) th")).to_have_text(["Creatinine"])


def test_taking_the_code_above_and_taking_steps_back(lab, browse, press):
    press("terminologist", "decide", rows=lab.seen("chloride"), pick="2075-0")
    page = browse("terminologist", "/review/grid/")
    codes, ticked = page.locator("#scan .code-chosen button"), page.locator("#scan input:checked")
    suggested = codes.all_inner_texts()
    key(page, "2", "d", "e", "2", "d")
    expect(ticked).to_have_count(4)
    assert [field.input_value() for field in page.locator(".code-chosen input").all()] == [
        *["2339-0"] * 2,
        *[ExclusionReason.values[1]] * 2,
    ]
    key(page, "z", "z", "z")
    expect(codes).to_have_text(["2339-0", *suggested[1:]])
    key(page, "Shift+A")
    expect(page.locator(".notice.success")).to_have_text("Accepted 1 row.")
    assert lab.mapped() == {"chloride": "2075-0", "glucose": "2339-0"}


def test_a_search_turns_its_pages(lab, browse):
    page = browse("terminologist", "/review/grid/")
    key(page, "/")
    page.keyboard.type("serum")
    page.wait_for_selector("#results [data-query='serum']")
    key(page, "PageDown")
    expect(page.locator("#results .pagination")).to_contain_text("13–")


def test_a_long_word_stays_whole(lab, browse):
    SourceTerm.objects.filter(pk=lab.ids["glucose"]).update(term="HYDROXYCORTICOSTEROIDS", unit="MILLISECONDS")
    page = browse("terminologist", "/review/grid/")
    lines = "text => { const all = new Range(); all.selectNodeContents(text); return all.getClientRects().length }"
    for word in ("HYDROXYCORTICOSTEROIDS", "MILLISECONDS"):
        assert page.get_by_text(word).evaluate(lines) == 1


def test_a_grid_of_one_site_leads_to_its_house_rules(lab, browse):
    page = browse("terminologist", "/review/grid/?q=wbc")
    rules = reverse("house_rules:site", args=[lab["wbc"].site_id])
    expect(page.get_by_role("main").get_by_role("link", name="House rules")).to_have_attribute("href", rules)


def test_users_text_stays_text_in_the_lines_and_their_headings(lab, client_for):
    markup = '"><script>'
    Site.objects.filter(source_terms=lab.ids["sodium"]).update(name=markup)
    SourceTerm.objects.filter(pk=lab.ids["sodium"]).update(term=markup, unit=markup, panel=markup, specimen=markup)
    page = client_for("terminologist").get(reverse("review:grid"), {"sort": "panel"}).text
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
