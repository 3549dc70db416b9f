import pytest
from django.urls import reverse

from catalogs.importing.uploads import import_file
from catalogs.mappings.deciding import Choice, set_mappings
from catalogs.mappings.targets import Target
from catalogs.models import Site, SourceTerm, Trust
from catalogs.sites.tallies import site_progress
from review.deciding.notes import add_note
from review.models import Note, QueuedRow
from tests.predictions.files import SODIUM

POTASSIUM = "2823-3"
COMMON = "code,term,unit\nna,Sodium,mmol/L\nk,Potassium,mmol/L\ncl,Chloride,mmol/L\n"


@pytest.fixture
def upload(release, admin):
    return lambda site, rows=COMMON: import_file(user=admin, name="rows.csv", content=rows.encode(), site=site)


@pytest.fixture
def post(client_for):
    def send(page, site, **values):
        url = reverse(f"catalogs:{page}", args=[Site.objects.get(name=site).pk])
        return client_for("admin").post(url, values, follow=True).text

    return send


def map_row(user, site, local_code, code):
    term = SourceTerm.objects.get(site__name=site, code=local_code)
    set_mappings(user=user, choices=[Choice(term.pk, term.version, Target(code))])


def test_a_renamed_site_knows_its_rows_under_the_new_name(upload, post, run_jobs):
    upload("north")
    upload("south")
    assert "merge them" in post("site_change", "north", name="South")
    assert "now called Northern" in post("site_change", "north", name=" Northern ")
    assert upload("Northern").known_count == 3
    run_jobs()


def test_a_merge_keeps_every_decision_and_chooses_between_none(upload, post, qa, run_jobs):
    upload("north")
    upload("annex", f"{COMMON}ca,Calcium,mg/dL")
    run_jobs()
    north = Site.objects.get(name="north")
    Site.objects.filter(name="annex").update(needs_approval=True)
    map_row(qa, "annex", "na", SODIUM)
    map_row(qa, "annex", "k", SODIUM)
    map_row(qa, "north", "k", POTASSIUM)
    flagged = SourceTerm.objects.get(site__name="annex", code="cl")
    add_note(user=qa, kind=Note.Kind.FLAG, source_term_ids=[flagged.pk], text="Sweat?")
    assert "map 1 test differently" in post("site_merge", "annex", into=north.pk)
    assert Site.objects.count() == 2

    map_row(qa, "annex", "k", POTASSIUM)
    assert "annex is now part of north" in post("site_merge", "annex", into=north.pk)
    assert set(SourceTerm.objects.values_list("code", "mapping__code", "mapping__trust", "mapping__decided_by")) == {
        ("na", SODIUM, Trust.SINGLE, qa.pk),
        ("k", POTASSIUM, Trust.SINGLE, qa.pk),
        ("cl", None, None, None),
        ("ca", None, None, None),
    }
    assert SourceTerm.objects.get(code="cl").notes.get().text == "Sweat?"
    assert [(line.site.needs_approval, line.rows, line.mapped_rows) for line in site_progress()] == [(True, 4, 2)]
    assert list(QueuedRow.objects.values_list("site", flat=True)) == [north.pk] * 2
    post("site_change", "north", name="whole")
    assert upload("whole", f"{COMMON}ca,Calcium,mg/dL").known_count == 4
    run_jobs()


def test_only_a_site_without_source_terms_is_removed(upload, post):
    upload("north")
    Site.objects.create(name="typo")
    assert "has source terms" in post("site_change", "north", remove="")
    assert "Removed typo" in post("site_change", "typo", remove="")
    assert Site.objects.get().name == "north"
