"""What LOINC says of a code, on the review screen, on the code's page and in the API; and the search's later pages."""

import csv
import io
import threading
import zipfile

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from catalogs import index_cache
from catalogs.importing.uploads import import_file
from catalogs.loinc import details as details_module
from catalogs.loinc_releases.loading import load_release
from catalogs.mappings.code_details import code_details
from catalogs.models import LoincRelease
from mapping_workbench.accounts.tokens import issue_token
from review.demo.catalog import write_loinc_csv
from tests.support.product import wait_until
from tests.support.screen import key

GLUCOSE, IN_BLOOD, PANEL, OLD_PANEL = "2345-7", "2339-0", "90001-1", "90002-2"
DESCRIPTION = "Sugar, <b>measured</b> in serum."
ANSWERS = "AccessoryFiles/AnswerFile/AnswerList.csv"
LINKS = "AccessoryFiles/AnswerFile/LoincAnswerListLink.csv"
PANELS = "AccessoryFiles/PanelsAndForms/PanelsAndForms.csv"
ACCESSORIES = {
    ANSWERS: "AnswerListId,SequenceNumber,DisplayText\nLL1-1,10,High\nLL1-1,2,None\nLL1-1,1,Low\nLL2-2,,\n",
    LINKS: "LoincNumber,AnswerListId,AnswerListName,AnswerListLinkType,ApplicableContext\n"
    f"{GLUCOSE},LL2-2,Kept elsewhere,NORMATIVE,{PANEL}\n{GLUCOSE},LL1-1,Levels,NORMATIVE,{PANEL}\n"
    f"{GLUCOSE},LL1-1,Levels,EXAMPLE,\n",
    PANELS: f"ParentLoinc,Loinc\n{OLD_PANEL},{GLUCOSE}\n{PANEL},{PANEL}\n{PANEL},{GLUCOSE}\n{PANEL},{GLUCOSE}\n",
    "AccessoryFiles/PanelsAndForms/AnswerList.csv": "AnswerListId,DisplayText\n" + "LL1-1,Only an extract\n" * 9,
}


@pytest.fixture
def load(lab, tmp_path):
    """Makes the demo's terms current, with two made-up panels, a description and these other files."""

    def load_with(accessories):
        write_loinc_csv(tmp_path / "Loinc.csv")
        rows = list(csv.DictReader((tmp_path / "Loinc.csv").read_text(encoding="utf-8").splitlines()))
        next(row for row in rows if row["LOINC_NUM"] == GLUCOSE)["DefinitionDescription"] = DESCRIPTION
        rows.append({"LOINC_NUM": OLD_PANEL, "LONG_COMMON_NAME": "An old panel", "STATUS": "DEPRECATED"})
        rows.append({"LOINC_NUM": PANEL, "LONG_COMMON_NAME": "Sugars panel"})
        writer = csv.DictWriter(table := io.StringIO(), [*rows[-3], "DefinitionDescription", "STATUS"])
        writer.writeheader()
        writer.writerows(rows)
        with zipfile.ZipFile(path := tmp_path / "Loinc.zip", "w") as archive:
            for name, text in {"LoincTable/Loinc.csv": table.getvalue(), **accessories}.items():
                archive.writestr(zipfile.ZipInfo(name), text)  # undated, so that its index is built only once
        return load_release(path=path).digest

    return load_with


@pytest.fixture
def mapped_elsewhere(admin):
    def map_rows():
        rows = [("south", "GLU", "A"), ("south", "GLU", "B"), ("south", "Sugar", "C"), ("north", "Gluc", "D")]
        text = "site,term,panel,loinc\n" + "".join(f"{','.join(row)},{GLUCOSE}\n" for row in rows)
        import_file(user=admin, name="mapped.csv", content=text.encode(), use_codes=True)

    return map_rows


def test_the_api_gives_a_codes_details(load, mapped_elsewhere, client, viewer):
    load(ACCESSORIES)
    mapped_elsewhere()
    headers = {"Authorization": f"Bearer {issue_token(user=viewer, name='tests')}"}
    assert client.get(f"/api/v1/loinc-terms/{GLUCOSE}/details/", headers=headers).json() == {
        "loinc": GLUCOSE,
        "loinc_name": "Glucose [Mass/volume] in Serum or Plasma",
        "example_units": "mg/dL",
        "description": DESCRIPTION,
        "synonyms": ["Glucose", "Glu", "Gluc"],
        "copyright_notice": "",
        "answer_lists": [
            {"id": "LL1-1", "name": "Levels", "link_type": "EXAMPLE", "panel": "", "answers": ["Low", "None", "High"]},
            {"id": "LL2-2", "name": "Kept elsewhere", "link_type": "NORMATIVE", "panel": PANEL, "answers": []},
        ],
        "parent_panels": [
            {"loinc": PANEL, "loinc_name": "Sugars panel"},
            {"loinc": OLD_PANEL, "loinc_name": "An old panel"},
        ],
        "is_complete": True,
        "used_at": [{"site": "south", "rows": 3, "term": "GLU"}, {"site": "north", "rows": 1, "term": "Gluc"}],
        "loinc_org_url": f"https://loinc.org/{GLUCOSE}/",
    }
    assert client.get(f"/api/v1/loinc-terms/{PANEL}/details/", headers=headers).json()["parent_panels"] == []
    assert client.get("/api/v1/loinc-terms/1-8/details/", headers=headers).status_code == 404


def test_both_pages_show_them_as_text(lab, load, mapped_elsewhere, client_for):
    load(ACCESSORIES)
    mapped_elsewhere()
    own_page = client_for("viewer").get(reverse("catalogs:loinc_term", args=[GLUCOSE])).text
    screen = client_for("viewer").get(reverse("review:row", args=[lab.ids["glucose"]]), headers={"HX-Request": "true"})
    for text in ("&lt;b&gt;measured", "Glu; Gluc", "Low; None; High", "Sugars panel", "south (3 rows", "//loinc.org/2"):
        assert text in own_page
        assert text in screen.text
    assert "north (1 row" in own_page
    assert "north (1 row" not in screen.text


def test_a_count_that_stopped_early_says_so(lab, mapped_elsewhere):
    mapped_elsewhere()
    (use,) = code_details(LoincRelease.current().digest, GLUCOSE, besides=lab["glucose"].site, most_rows=2).used_at
    assert (use.site, use.rows, use.rows.plus) == ("south", 2, "+")


@pytest.mark.parametrize("content", [None, b"", b"Other,Columns\n1,2\n", b"\xff\xfe\x00"])
def test_a_file_that_is_missing_or_unreadable_costs_only_its_own_part(load, content):
    kept = {LINKS: ACCESSORIES[LINKS]}
    details = code_details(load(kept if content is None else kept | {ANSWERS: content, PANELS: content}), GLUCOSE)
    assert (details.description, details.parent_panels) == (DESCRIPTION, [])
    assert [(each.name, each.answers) for each in details.answer_lists] == [("Levels", []), ("Kept elsewhere", [])]


def test_review_names_five_of_the_sites_that_use_a_code_and_its_page_names_all(lab, client_for):
    content = "site,term,loinc\n" + "".join(f"Clinic {number},Sugar,{GLUCOSE}\n" for number in range(6))
    import_file(user=lab.uploader, name="mapped.csv", content=content.encode(), use_codes=True)
    client = client_for("viewer")
    review = client.get(reverse("review:screen"), {"row": lab.ids["glucose"]}).text
    assert "Clinic 4 (1 row, as “Sugar”); and more sites" in review
    assert "Clinic 5 (1 row, as “Sugar”)" in client.get(reverse("catalogs:loinc_term", args=[GLUCOSE])).text


def test_a_release_loaded_earlier_gains_them_and_no_page_waits(load, settings, tmp_path, monkeypatch, client_for):
    settings.INDEX_CACHE_DIR = tmp_path / "cache"
    digest = load(ACCESSORIES)
    next(settings.INDEX_CACHE_DIR.glob("details-*")).unlink()
    monkeypatch.setattr(index_cache, "_indexes", {})
    may_build, build = threading.Event(), details_module.open_details
    monkeypatch.setattr(details_module, "open_details", lambda *given: may_build.wait(60) and build(*given))
    pages = [reverse("catalogs:loinc_term", args=[GLUCOSE]), reverse("review:screen")]
    assert all("still being read" in client_for("viewer").get(page).text for page in pages)
    may_build.set()
    wait_until(lambda: index_cache.release_details(digest), "the details")
    assert all("Sugars panel" in client_for("viewer").get(page).text for page in pages)


def test_the_searchs_pages_hold_each_result_once(lab, client_for):
    client, url = client_for("viewer"), reverse("review:search", args=[lab.ids["glucose"]])

    def page(number):
        return client.get(url, {"query": "system:urine", "page": number}).context["options"]

    pages = page(1).paginator
    codes = [option.term.code for number in pages.page_range for option in page(number)]
    assert len(codes) == len(set(codes)) == pages.count > 48
    assert (page("x").number, page(999).number) == (1, pages.num_pages)


def test_a_row_named_with_a_hyphen_leaves_nothing_out(lab, client_for):
    lab.add({"urine": (("north", "UG", "Glucose -Urine", "mg/dL", "", "", 1), "triage", GLUCOSE)})
    found = client_for("viewer").get(reverse("review:search", args=[lab.ids["urine"]])).context["options"]
    assert {option.term.system for option in found} == {"Urine"}


def test_details_follow_the_highlight_and_keys_turn_the_searchs_pages(lab, browse):
    page = browse("terminologist", "/review/")
    expect(page.locator("#candidates .long-name").nth(1)).to_have_text("Glucose [Mass/volume] in Blood")
    key(page, "ArrowDown")
    expect(page.locator(".code-details:visible")).to_contain_text(f"About {IN_BLOOD}")
    with page.expect_popup() as opened:
        key(page, "d")
    expect(opened.value.locator("h1")).to_contain_text(IN_BLOOD)
    opened.value.close()
    key(page, "/")
    page.fill("#query", "system:urine")
    expect(page.locator("#results [data-query]")).to_have_attribute("data-query", "system:urine")
    page.keyboard.press("PageDown")
    expect(page.locator("#results .pagination")).to_contain_text("13–24 of")
    code = page.locator("#results :checked").input_value()
    key(page, "Shift+Enter")
    expect(page.locator(".code-details:visible")).to_contain_text(f"About {code}")
