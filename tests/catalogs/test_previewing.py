import pytest
from django.urls import reverse
from playwright.sync_api import expect

from catalogs.importing.importer import run_import
from catalogs.models import SourceTerm, Upload
from tests.catalogs.support import GLUCOSE, answer, catalog, downloaded, send, term, upload, workbook
from tests.support.product import wait_for_jobs

NEW = reverse("catalogs:upload_new")


@pytest.fixture
def client(client_for):
    return client_for("terminologist")


def test_the_preview_changes_nothing_and_the_import_accounts_for_each_row(client, run_jobs):
    page = send(client, "site,Test Name,UofM\nwest,NA,mmol/L\nwest,,g\nwest,NA,mmol/L\n")
    dry_run = page.context["preview"].dry_run
    assert (dry_run.new, dry_run.known, dry_run.rejected, SourceTerm.with_hidden.count()) == (1, 1, 1, 0)
    answer(client, page)
    run_jobs()
    stored = Upload.objects.get()
    assert "It has no term." in client.get(stored.get_absolute_url()).text
    report = downloaded(client.get(reverse("catalogs:upload_report", args=[stored.pk])))
    assert [(row["line"], row["outcome"]) for row in report] == [("2", "new"), ("3", "rejected"), ("4", "known")]
    assert (term("NA").unit, term("NA").site.name) == ("mmol/L", "west")


def test_columns_can_be_corrected(client, run_jobs):
    page = send(client, "name,Analyse,unit,Afdeling\nx,Natrium,secret,IC\n")
    assert "2 columns are used as “Term”" in answer(client, page, column_1="term").text
    answer(client, page, column_0="code", column_1="term", column_2="", column_3="context")
    run_jobs()
    assert (term("Natrium").code, term("Natrium").unit, term("Natrium").context) == ("x", "", {"Afdeling": "IC"})


def test_it_asks_for_the_site_and_about_the_codes(loinc, client, run_jobs):
    page = send(client, f"term,loinc\nGlucose,{GLUCOSE}\nComment,N/A\n")
    assert "Name the site" in answer(client, page, site="").text
    for answers in ({}, {"use_codes": "yes"}):
        assert "Answer this before you import" in answer(client, page, **answers).text
    assert Upload.objects.get().state == "preview"
    answer(client, page, use_codes="yes", na_is_excluded="yes")
    run_jobs()
    assert catalog() == {"Glucose": GLUCOSE, "Comment": "EXCLUDED"}


def test_choices_made_for_one_sheet_are_not_used_for_another(client, run_jobs):
    page = send(client, workbook(Old=[["term", "unit"], ["A", "g"]], New=[["unit", "term"], ["g", "B"]]))
    assert "Several sheets" in page.text
    page = answer(client, answer(client, page, press="read", sheet="Old"), sheet="New")
    assert "The columns have changed" in page.text
    answer(client, page, sheet="New")
    run_jobs()
    assert catalog() == {"B": None}


def test_it_warns_of_patient_identifiers_and_rival_columns(client):
    page = send(client, "term,Patient ID,uom,units\nA,1,g,g\n").text
    assert page.count("May identify patients") == 1
    assert "More than one column could be “Unit”" in page


def test_it_warns_that_a_bare_list_would_lose_its_first_test(client):
    assert "Line 1 is taken as the header" in send(client, "Glucose\nSodium\n").text


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"term\n", "no rows"), (b"%PDF\0\0\xff", "binary")])
def test_a_bad_file_is_refused_and_not_kept(client, content, cause):
    assert cause in send(client, content).context["form"].errors["file"][0]
    assert not Upload.objects.exists()


def test_importing_twice_imports_once(client, run_jobs):
    page = send(client, "term\nA\n")
    answer(client, page)
    answer(client, page)
    assert len(run_jobs()) == 1


def test_an_unimported_file_is_its_uploaders_and_can_be_discarded(client, client_for, make_user, settings):
    assert client_for("viewer").get(NEW).status_code == 403
    preview_url = send(client, "term\nPrivate\n").request["PATH_INFO"]
    stored = Upload.objects.get()
    discard_url = reverse("catalogs:upload_discard", args=[stored.pk])
    for other in (client_for("viewer"), client_for("qa"), client_for(make_user("terminologist", "colleague"))):
        assert (other.get(preview_url).status_code, other.post(discard_url).status_code) == (403, 403)
        assert "Private" not in other.get(stored.get_absolute_url()).text
    assert "Private" in client_for("admin").get(preview_url).text
    client.post(discard_url)
    assert not Upload.objects.exists()
    assert not list((settings.MEDIA_ROOT / "uploads").iterdir())


def test_a_sites_column_choices_are_remembered(client, run_jobs):
    def chosen(page):
        return [column.field.value() for column in page.context["preview"].columns]

    content = "Analyse,unit,Afdeling\nNatrium,secret,IC\n"
    answer(client, send(client, content), column_0="term", column_1="", column_2="context")
    run_jobs()
    page = send(client, content)
    assert (chosen(page), "chosen as they were" in page.text) == (["term", "", "context"], True)
    answer(client, page, site="south", column_1="unit", column_2="panel")
    run_jobs()

    page = answer(client, send(client, content), press="read", site="north")
    assert (chosen(page), "Choose as then" in page.text) == (["term", "unit", "panel"], True)
    assert chosen(answer(client, page, press="recall")) == ["term", "", "context"]
    wider = "site,AFDELING,Analyse,unit,fluid\nnorth,IC,Kalium,secret,Serum\n"
    assert chosen(send(client, wider)) == ["site", "context", "term", "", "specimen"]
    upload(Upload.objects.first().uploaded_by, content.replace("Natrium", "Ureum"))  # with no preview, as by the API
    assert (term("Ureum").unit, term("Ureum").context) == ("", {"Afdeling": "IC"})


def test_it_forecasts_what_a_newer_extract_changes(loinc, client, terminologist):
    upload(terminologist, f"code,term,unit,loinc\nG,Glucose,mg/dL,{GLUCOSE}\nU,Urea,,\n", use_codes=True)
    dry_run = send(client, "site,code,term,unit\nnorth,G,Glucose,mmol/L\nnorth,U,Urea,\n").context["preview"].dry_run
    assert (dry_run.new, dry_run.changed, dry_run.known, dry_run.gone) == (0, 1, 1, 0)


def test_an_error_goes_once_its_cause_is_corrected(client):
    page = answer(client, send(client, "term,unit\n,g\n"))
    assert "Nothing was imported. No row can be used" in page.text
    assert "No row can be used" not in answer(client, page, press="read", column_0="", column_1="term").text


def test_a_newcomer_uploads_before_loinc_in_the_browser(page_for, release_zip):
    page = page_for("admin")
    page.goto("/")
    page.get_by_role("link", name="Upload a file").click()
    content = f"Analyse;Eenheid;LOINC\nGlucose;mg/dL;{GLUCOSE}\nSodium;mmol/L;\n".encode()
    page.locator("[type=file]").set_input_files({"name": "lab.csv", "mimeType": "text/csv", "buffer": content})
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("Analyse").select_option("Term")
    page.get_by_label("Eenheid").select_option("Unit")
    page.get_by_label("Site", exact=True).fill("north")
    expect(page.locator("#sample")).to_contain_text("mmol/L")
    page.get_by_label("Yes, import them").check()
    expect(page.locator("#dry-run")).to_contain_text("this file will wait")
    page.get_by_role("button", name="Import").click()
    expect(page.locator("h1")).to_contain_text("Waiting for LOINC")

    page.goto("/")
    page.locator("[type=file]").set_input_files(release_zip)
    page.get_by_role("button", name="Load LOINC").click()
    expect(page.locator("main")).to_contain_text("LOINC 2.80 is loaded")
    wait_for_jobs()
    page.get_by_role("link", name="What to do next").click()
    expect(page.locator(".next")).to_contain_text("1 of 2 rows is mapped")
    assert term("Sodium").predictions.exists()


def test_an_export_keeps_its_comments_whatever_its_site_chose_before(loinc, client_for):
    client = client_for("terminologist")
    answer(client, send(client, "site,term\nnorth,Sodium\n"))
    run_import(upload=Upload.objects.get())
    header = "site,term,loinc,trust,decided_by,decided_at,approved_by,approved_at,comments,context:ward"
    preview = send(client, f"{header}\nnorth,Urea,,,,,,,Fasting?,ICU\n").context["preview"]
    assert (preview.choices.recalled, preview.options.context) == (Upload.objects.last(), ["comments", "context:ward"])


def test_a_remark_is_shown_once_with_its_repeats_and_after_the_rejections(loinc, client_for):
    rows = "site,term,loinc\nn,A,Odd\nn,B,Pending\nn,C,Pending\nn,,Odd\n"
    dry_run = send(client_for("terminologist"), rows).context["preview"].dry_run
    assert [(remark.line, remark.repeats) for remark in dry_run.remarks] == [(5, 0), (3, 1), (2, 0)]
    assert dry_run.remark_count == 4
