"""What an import must ask first, in the preview and through the API."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import Site, SourceTerm, Upload
from mapping_workbench.accounts.tokens import issue_token
from tests.catalogs.support import CREATININE, GLUCOSE, SODIUM, answer, catalog, send, upload

LATER = f"term,loinc\nSodium,{CREATININE}\nGlucose,{GLUCOSE}\n"


@pytest.fixture
def earlier(loinc, terminologist):
    return upload(terminologist, f"term,loinc\nSodium,{SODIUM}\n", site="General", use_codes=True)


@pytest.fixture(params=["page", "api"])
def import_later(request, client, client_for, terminologist, run_jobs):
    """Returns what the user is told."""

    def by_page(content, **answers):
        person = client_for(terminologist)
        page = answer(person, send(person, content), use_codes="yes", **answers)
        run_jobs()
        return page.text

    def by_api(content, **answers):
        data = {"file": SimpleUploadedFile("later.csv", content.encode()), "use_codes": "yes", **answers}
        headers = {"Authorization": f"Bearer {issue_token(user=terminologist, name='load')}"}
        started = client.post("/api/v1/uploads/", data, headers=headers)
        run_jobs(may_fail=True)
        return client.get(started["Location"], headers=headers).json()["jobs"][0]["message"]

    return {"page": by_page, "api": by_api}[request.param]


def test_a_later_file_lists_the_mappings_that_it_would_replace_and_asks(earlier, import_later):
    told = import_later(LATER, site="General")
    assert all(words in told for words in ("Sodium", SODIUM, CREATININE, "replace"))
    assert (catalog(), Upload.objects.first().state) == ({"Sodium": SODIUM}, "preview")


@pytest.mark.parametrize(("said", "now", "without_earlier"), [("yes", CREATININE, CREATININE), ("no", SODIUM, None)])
def test_the_answer_is_followed_and_noted(earlier, import_later, terminologist, said, now, without_earlier):
    import_later(LATER, site="General", replace_mappings=said)
    assert catalog() == {"Sodium": now, "Glucose": GLUCOSE}
    assert f"from {SODIUM} to {CREATININE}" in Upload.objects.first().rows.get(line=2).note
    withdraw_upload(user=terminologist, upload=earlier)
    assert catalog()["Sodium"] == without_earlier


def test_the_same_code_with_another_equivalence_is_a_replacement_too(earlier, import_later):
    told = import_later(f"term,loinc,equivalence\nSodium,{SODIUM},broader\n", site="General")
    assert f"{SODIUM} (exact) to {SODIUM} (broader)" in told


@pytest.mark.parametrize("rows", ["general,Urea\n", "St. Éloi,Urea\nst eloi,Urea\n"])
def test_a_name_that_looks_like_a_sites_is_asked_about(earlier, import_later, rows):
    assert "the same site" in import_later(f"site,term\n{rows}")
    assert (Site.objects.count(), Upload.objects.first().state) == (1, "preview")


@pytest.mark.parametrize(("said", "sites"), [("yes", ["General"]), ("no", ["General", "general"])])
def test_a_second_site_is_made_only_if_the_user_says_so(earlier, import_later, said, sites):
    import_later("term\nSodium\n", site="general", same_site=said)
    assert Upload.objects.first().state == "imported"
    assert sorted(SourceTerm.objects.values_list("site__name", flat=True)) == sites


def test_enter_in_the_site_box_imports_nothing(page_for):
    page = page_for("terminologist")
    page.goto("/catalogs/uploads/new/")
    page.locator("[type=file]").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"term\nUrea\n"})
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("Site", exact=True).fill("nor")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.locator("#dry-run")).to_contain_text("Site: nor")
    assert Upload.objects.get().state == "preview"
