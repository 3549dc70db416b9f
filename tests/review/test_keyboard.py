"""The screen in Chromium, used by keyboard alone."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from review.models import Decision, Note
from tests.support.screen import key


def on_row(page, term):
    expect(page.locator("#subject h2")).to_have_text(term)
    expect(page.locator("#entries [aria-current] .name")).to_have_text(term)


def first_held(page, held):
    """A busy machine is slow to report a request."""
    for _ in range(200):
        if held:
            return held[0]
        page.wait_for_timeout(100)
    pytest.fail("No request was sent.")


@pytest.fixture
def page(browse, lab):
    return browse("terminologist", "/review/")


def test_a_queue_is_cleared_by_keyboard(lab, page):
    expect(page.locator("#choice-size")).to_have_text("for 3 rows")
    key(page, "Enter")
    on_row(page, "Creatinine")
    expect(page.locator("#receipt")).to_contain_text("Mapped “Glucose” and 2 identical rows to 2345-7")
    expect(page.locator("#left")).to_have_text("6")

    key(page, "/")
    page.keyboard.type("creat system:bld")
    page.wait_for_selector("#results [data-query='creat system:bld']")
    key(page, "Enter")
    on_row(page, "Comment")
    key(page, "x", "2")
    on_row(page, "WBC")
    key(page, "v")
    expect(page.locator("#votes")).to_contain_text("Different", use_inner_text=True)
    key(page, "b", "2")
    on_row(page, "NA")
    key(page, "s")
    on_row(page, "Potassium")
    key(page, "c")
    page.keyboard.type("as a serum test")
    key(page, "Enter")
    expect(page.locator("#notes")).to_contain_text("as a serum test")
    key(page, "f", "Enter")
    on_row(page, "Chloride")
    key(page, "l")
    page.keyboard.type("Sweat or serum?")
    key(page, "Enter")
    expect(page.locator("#row")).to_contain_text("All done here")

    assert lab.mapped() == {
        **dict.fromkeys(["glucose", "glucose_cmp", "glucose_renal"], "2345-7"),
        "creatinine": "38483-4",
        "comment": "EXCLUDED",
        "wbc": "6690-2",
    }
    assert lab["comment"].mapping.exclusion_reason == "not_enough_information"
    assert lab["wbc"].mapping.equivalence == "broader"
    assert list(Note.objects.values_list("kind", "text")) == [
        ("skip", ""),
        ("comment", "as a serum test"),
        ("flag", ""),
        ("question", "Sweat or serum?"),
    ]


def test_moving_splitting_siblings_and_undo(lab, page):
    key(page, "?")
    expect(page.locator("#help")).to_be_visible()
    key(page, "Escape", "j")
    on_row(page, "Creatinine")
    key(page, "m")
    expect(page.locator("#choice-name")).to_contain_text("14682-9")
    key(page, "Enter")
    expect(page.locator("#confirm")).to_contain_text("Unit and property")
    key(page, "y")
    on_row(page, "Comment")
    assert "Unit and property" in Decision.objects.get().overruled

    key(page, "z")
    on_row(page, "Creatinine")
    assert lab.mapped() == {}

    key(page, "k", "g", "Space", "ArrowDown", "g", "ArrowDown", "Enter")
    on_row(page, "GLUCOSE")
    assert lab.mapped() == {"glucose": "2339-0", "glucose_renal": "2339-0"}
    key(page, "z")
    on_row(page, "Glucose")
    expect(page.locator("#entries li")).to_have_count(7)
    key(page, "o", "Shift+G")
    expect(page.locator("#group-size")).to_have_text("3")
    key(page, "o", "a")
    on_row(page, "GLUCOSE")
    assert lab.mapped() == {"glucose": "2345-7"}
    expect(page.locator("#choice-unlike")).to_be_hidden()
    key(page, "ArrowDown", "b")
    expect(page.locator("#key-bar .choice")).to_contain_text("broader An identical row has 2345-7")
    key(page, "i")
    expect(page.locator("#choice-unlike")).to_be_hidden()


def test_opening_the_group_moves_the_focus_before_another_key_can_come(page):
    page.wait_for_selector("body[data-state=ready]")
    assert page.evaluate(
        """async () => {
            document.querySelector("#group summary").click();
            await Promise.resolve();
            return document.activeElement.matches("#group input");
        }"""
    )


def test_fast_typing_decides_only_the_row_that_was_seen(lab, page):
    held = []
    page.route("**/decide/*", lambda route: held.append(route), times=1)
    page.wait_for_load_state("networkidle")
    key(page, "Enter")
    request = first_held(page, held)
    for name in ["Enter", "1", "x", "1", "j", "a"]:
        page.keyboard.press(name)
    # The moment that the next row arrives, before anyone could have read it.
    page.evaluate(
        """() => new MutationObserver((_, observer) => {
            if (document.body.dataset.state !== "shown") return;
            observer.disconnect();
            const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
            ["Enter", "2", "s"].forEach(press);
        }).observe(document.body, {attributeFilter: ["data-state"]})"""
    )
    page.wait_for_timeout(300)  # the burst of typing ends
    expect(page.locator("body")).to_have_attribute("data-state", "save")
    request.continue_()
    on_row(page, "Creatinine")
    page.wait_for_selector("body[data-state=ready]")
    assert set(lab.mapped()) == {"glucose", "glucose_cmp", "glucose_renal"}
    assert not Note.objects.exists()

    page.keyboard.down("Enter")
    on_row(page, "Comment")
    page.wait_for_selector("body[data-state=ready]")
    page.keyboard.down("Enter")  # the key, still held, repeats
    expect(page.locator("#too-fast")).to_be_visible()
    assert "comment" not in lab.mapped()


def test_enter_does_not_choose_the_results_of_an_earlier_search(lab, page):
    key(page, "/")
    page.wait_for_selector("#results input")
    page.route("**/search/*", lambda route: None)
    page.keyboard.type("sodium")
    page.keyboard.press("Enter")
    expect(page.locator("#too-fast")).to_be_visible()
    assert lab.mapped() == {}


def test_a_failed_request_never_looks_saved(lab, page):
    key(page, "Enter")
    on_row(page, "Creatinine")
    failures = [
        (lambda route: route.abort(), "did not answer, so take this as not saved"),
        (lambda route: route.fulfill(status=500), "failed (500), so take this as not saved"),
    ]
    for fail, message in failures:
        page.route("**/decide/*", fail, times=1)
        key(page, "Enter")
        expect(page.locator("#request-error")).to_contain_text(message)
        expect(page.locator("#receipt .saved")).to_have_count(0)
        expect(page.locator("#preview")).to_be_hidden()
        on_row(page, "Creatinine")

    key(page, "Enter")
    on_row(page, "Comment")
    expect(page.locator("#request-error")).to_be_hidden()

    Session.objects.all().delete()
    key(page, "Enter")
    expect(page.locator("#request-error")).to_contain_text("sign-in has expired, and nothing was saved")
    on_row(page, "Comment")
    assert "comment" not in lab.mapped()


def test_the_next_row_can_be_read_while_the_last_is_saved(lab, page):
    page.wait_for_selector(f"#preview[data-url*='/{lab.ids['creatinine']}/']", state="attached")
    held = []
    page.route("**/decide/*", lambda route: held.append(route))
    key(page, "Enter")
    expect(page.locator("#preview")).to_be_visible()
    expect(page.locator(".status-bar")).to_contain_text("Saving…", use_inner_text=True)
    page.wait_for_timeout(300)
    first_held(page, held).abort()
    expect(page.locator("#request-error")).to_be_visible()
    expect(page.locator("#preview")).to_be_hidden()
    on_row(page, "Glucose")


def test_two_people_in_conflict(lab, browse):
    url = f"/review/?row={lab.ids['wbc']}"
    first, second = browse("qa", url), browse("terminologist", url)
    expect(second.locator("#row")).to_contain_text("qa has this row in hand")
    key(first, "2")
    on_row(first, "Glucose")
    key(second, "1")
    expect(second.get_by_role("alert").filter(has_text="Conflict")).to_contain_text("qa mapped “WBC” to 6690-2")
    expect(second.locator("#receipt .saved")).to_have_count(0)
    key(second, "2")
    expect(second.locator("#confirm")).to_contain_text("This replaces 6690-2")
    key(second, "n")
    assert lab.mapped() == {"wbc": "6690-2"}


def test_the_ready_lane_by_keyboard(lab, browse):
    page = browse("terminologist", "/review/ready/")
    key(page, "Enter")
    expect(page.locator("#scan .saved")).to_have_count(1)
    key(page, "x", "Shift+A")
    expect(page.locator("main")).to_contain_text("Accepted 1 row.")
    assert lab.mapped() == {"sodium": "2951-2", "chloride": "2075-0"}
    key(page, "z")
    expect(page.locator("main")).to_contain_text("Undone")
    assert lab.mapped() == {"sodium": "2951-2"}
    key(page, "j", "o")
    on_row(page, "Chloride")
