import pytest
from django.db import connection
from django.urls import reverse

from catalogs.mappings.undo import undo_action
from catalogs.models import Site
from catalogs.rights import editable_sites
from mapping_workbench.jobs.signals import tidying
from tests.catalogs.support import DEPRECATED, GLUCOSE, MOLAR_GLUCOSE, SODIUM, decide, term, upload

LISTS = ("source_terms", "mappings", "loinc_terms", "uploads", "sites", "releases")


@pytest.fixture
def get(client_for):
    client = client_for("viewer")
    return lambda name, *args, **query: client.get(reverse(f"catalogs:{name}", args=args), query, follow=True)


def names(response):
    return [row.term for row, _ in response.context["page"]]


def codes(response):
    return [row.code for row in response.context["page"]]


def test_source_terms_are_searched_filtered_and_sorted(tests, admin, get):
    later = upload(admin, "term,panel\nÄidin veri,Raskaus\n")
    decide(admin, "Glucose", GLUCOSE)
    decide(admin, "Comment", "EXCLUDED", exclusion_reason="not_a_test")
    assert names(get("source_terms")) == ["Creat", "Glucose", "NA", "Comment", "Äidin veri"]
    assert (
        names(get("source_terms", q="raskaus äIDIN")) == names(get("source_terms", upload=later.pk)) == ["Äidin veri"]
    )
    assert names(get("source_terms", q=GLUCOSE)) == names(get("source_terms", status="coded")) == ["Glucose"]
    assert names(get("source_terms", status="excluded")) == ["Comment"]
    assert names(get("source_terms", status="open", site=term("NA").site_id, sort="newest")) == ["Äidin veri", "NA"]
    assert "Nothing matches" in get("source_terms", q="%").text


def test_mappings_are_filtered_by_trust_and_person(tests, terminologist, qa, get):
    decide(terminologist, "Glucose", GLUCOSE, bulk=True)
    decide(qa, "NA", SODIUM)
    assert names(get("mappings")) == ["NA", "Glucose"]
    assert names(get("mappings", trust="bulk")) == names(get("mappings", person=terminologist.pk)) == ["Glucose"]


def test_loinc_is_searched_and_filtered(tests, admin, get):
    decide(admin, "Glucose", MOLAR_GLUCOSE)
    assert codes(get("loinc_terms", q=SODIUM))[0] == SODIUM
    assert {GLUCOSE, MOLAR_GLUCOSE} < set(codes(get("loinc_terms", q="glucose")))
    assert codes(get("loinc_terms", q="glucose", used="on")) == [MOLAR_GLUCOSE]
    assert codes(get("loinc_terms", status="DEPRECATED")) == [DEPRECATED]
    assert (
        f'replaces it with <a href="{reverse("catalogs:loinc_term", args=[GLUCOSE])}'
        in get("loinc_term", DEPRECATED).text
    )
    assert names(get("loinc_term", MOLAR_GLUCOSE)) == ["Glucose"]
    assert get("loinc_term", "1-1").status_code == 404


def test_pages_cover_every_row_in_few_queries(loinc, admin, get, django_assert_max_num_queries):
    upload(admin, "term,loinc\n" + "".join(f"Test {number},{GLUCOSE}\n" for number in range(120)), use_codes=True)
    for name in ("source_terms", "mappings"):
        with django_assert_max_num_queries(14):
            first = names(get(name))
        assert len({*first, *names(get(name, page=2)), *names(get(name, page=3))}) == 120


def test_a_mapping_shows_its_whole_history(tests, terminologist, qa, get):
    decide(terminologist, "Glucose", GLUCOSE)
    undo_action(user=qa, action=decide(qa, "Glucose", MOLAR_GLUCOSE, corrected_unit="mmol/L"))
    page = get("source_term", term("Glucose").pk)
    assert [str(change) for change, _ in page.context["history"]] == [
        f"{MOLAR_GLUCOSE} → {GLUCOSE}",
        f"{GLUCOSE} → {MOLAR_GLUCOSE}",
        f"open → {GLUCOSE}",
    ]
    assert "Unit corrected to mmol/L" in page.text


def test_users_text_stays_text(loinc, admin, get):
    stored = upload(admin, f"term,unit,loinc\n<script>a</script>,<script>,{GLUCOSE}\n", site="<script>", use_codes=True)
    pages = [get(name) for name in ("source_terms", "mappings", "sites")]
    pages += [get("source_term", term("<script>a</script>").pk), get("upload", stored.pk), get("loinc_term", GLUCOSE)]
    assert all("&lt;script&gt;" in page.text and "<script>" not in page.text for page in pages)


@pytest.mark.parametrize("name", LISTS)
def test_an_empty_installation_has_pages(get, name):
    assert get(name).status_code == 200


@pytest.mark.parametrize("value", ["\0", "9" * 30, "-1", "x"])
def test_odd_addresses_break_nothing(tests, get, value):
    for key in ("q", "site", "upload", "person", "sort", "page", "scale", "rows"):
        pages = [*(get(name, **{key: value}) for name in LISTS[:4]), get("upload", tests.pk, **{key: value})]
        assert {page.status_code for page in pages} == {200}
    assert get("loinc_term", value).status_code == 404


def test_the_notice_is_the_one_that_the_licence_asks_for(client, db, shared):
    notice = (shared / "data" / "loinc" / "LOINC_short_license.txt").read_text(encoding="utf-8-sig").strip()
    assert notice in client.get(reverse("catalogs:loinc_notice")).text


def test_only_an_admin_sets_a_sites_rules(tests, client_for, terminologist):
    north = Site.objects.get(name="north")
    posts = {
        reverse("catalogs:site_approval", args=[north.pk]): {"required": "yes"},
        reverse("catalogs:site_editor", args=[terminologist.pk]): {"scope": "some", "sites": [north.pk]},
    }
    for url, data in posts.items():
        assert {client_for(role).post(url, data).status_code for role in ("viewer", "terminologist", "qa")} == {403}
        assert client_for("admin").post(url, data, follow=True).status_code == 200
    assert list(editable_sites(terminologist)) == list(Site.objects.filter(needs_approval=True)) == [north]


def test_a_long_list_is_counted_only_so_far_but_can_be_paged_to_its_end(admin, get, monkeypatch):
    monkeypatch.setattr("mapping_workbench.common.counting.MOST_COUNTED", 100)
    upload(admin, "term\n" + "".join(f"Test {number}\n" for number in range(160)))
    first, second, last = (get("source_terms", page=page) for page in (1, 2, 9))
    assert "50 of 100+<" in first.text
    assert ">Last<" not in first.text
    assert second.context["page"].has_next()
    assert "160 of 160<" in last.text
    assert names(last) == [f"Test {number}" for number in range(150, 160)]


def test_a_workers_round_leaves_nothing_pending_in_the_search_index(admin, get):
    upload(admin, "term\nSodium\nPotassium\n")
    tidying.send(None)
    if connection.vendor == "postgresql":  # which alone has the index
        with connection.cursor() as cursor:
            assert cursor.execute("SELECT gin_clean_pending_list('terms_by_trigram')").fetchone() == (0,)
    assert names(get("source_terms", q="odiu")) == ["Sodium"]


def test_loinc_is_filtered_by_the_classes_and_scales_of_its_release(loinc, client_for):
    term = loinc.terms.get(code=SODIUM)
    asked = {"loinc_class": term.loinc_class, "scale": term.scale, "q": "sodium"}
    page = client_for("viewer").get(reverse("catalogs:loinc_terms"), asked).context["page"]
    assert term in list(page)
    assert {(each.loinc_class, each.scale) for each in page} == {(term.loinc_class, term.scale)}


def test_many_sites_are_listed_a_page_at_a_time_and_can_all_be_chosen(get):
    *_, last = Site.objects.bulk_create(Site(name=f"Site {number:03}") for number in range(101))
    assert "Site 100" not in get("sites").text
    assert [progress.site for progress in get("sites", page=2).context["sites"]] == [last]
    assert f'<option value="{last.pk}" selected>Site 100</option>' in get("mappings", site=last.pk).text
