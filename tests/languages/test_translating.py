"""Names in another language, by the translator itself and through the batch commands."""

import csv
import re

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

from catalogs.loinc.index import open_index
from catalogs.loinc.languages.cache import open_translator

IRON, URINE_GLUCOSE = "2498-4", "2350-7"


@pytest.mark.parametrize(
    ("language", "typed", "english"),
    [
        ("pl", "Żelazo", "iron"),
        ("pl", "ZELAZO", "iron"),
        ("pl", "Kwas moczowy", "urate"),
        ("pl", "krwinki czerwone (mocz)", "erythrocytes (urine)"),
        ("pl", "Glukoza w surowicy", "glucose w serum or plasma"),  # inflected
        ("pl", "Białkomocz", "protein urine"),  # run together
        ("pl", "Glukkoza", "glucose"),  # misspelt
        ("pl", "Glukoza/Potas 0.5 h CD4+ MOCH nieznane", "glucose/potassium 0.5 h CD4+ MOCH nieznane"),
        ("pl", "Potassium", "Potassium"),
        ("tr", "Demir", "iron"),
        ("tr", "İdrarda şeker", "urine glucose"),
        ("zh", "尿液蛋白质IgG", "urine protein IgG"),
        ("zh", "鐵質", "iron"),  # from the language's second file
        ("es", "Hierro", "Hierro"),  # its file has no term of this release
    ],
)
def test_names_are_put_into_loincs_words(translator, language, typed, english):
    assert translator(language).translate(typed) == english
    assert translator(language).translate(typed) == english, "and so from the cache"


@given(st.text() | st.text("Glukozamcżebiłd 0123456789.+-/尿液", max_size=80))
def test_any_text_keeps_its_numbers_and_signs(translator, text):
    kept = re.compile(r"[0-9]+|[+/<>%]")
    assert kept.findall(translator("pl").translate(text)) == kept.findall(text)


def test_the_real_variants_translate(shared, settings):
    release = shared / "data" / "loinc" / "Loinc_2.82_wide.zip"
    index = open_index(release, settings.INDEX_CACHE_DIR)
    german, ukrainian = (open_translator(release, code, index, settings.INDEX_CACHE_DIR) for code in ("de", "uk"))
    assert german.translate("Harnsäure /Pleurapunktat") == "urate /pleural fluid"
    assert ukrainian.translate("Залізо сироватки") == "iron serum"


@pytest.fixture
def run(tmp_path, translated_zip):
    def command(verb, content, *arguments, loinc=translated_zip):
        (tmp_path / "in.csv").write_text(content, encoding="utf-8")
        call_command(verb, tmp_path / "in.csv", "--loinc", loinc, "--output", tmp_path / "out.csv", *arguments)
        return list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()))

    return command


def test_suggest_reads_the_language_and_gives_the_names_back_as_typed(run):
    rows = "term,unit,specimen\nŻelazo,ug/dL,\nGlukoza,mg/dL,mocz\n"
    answers = run("suggest", rows, "--language", "pl-PL", "--units", "Conventional")
    assert [(row["term"], row["suggested_loinc"]) for row in answers] == [("Żelazo", IRON), ("Glukoza", URINE_GLUCOSE)]
    assert run("suggest", rows, "--language", "en")[0]["suggested_loinc"] != IRON


def test_audit_reads_the_language(run):
    rows = f"term,unit,specimen,loinc\nGlukoza,mg/dL,surowica,{URINE_GLUCOSE}\nGlukoza,mg/dL,mocz,{URINE_GLUCOSE}\n"
    wrong, right = (float(row["risk"]) for row in run("audit", rows, "--language", "pl"))
    assert wrong > 0.5 > right


def test_a_language_that_the_release_lacks_is_refused_with_those_it_has(run, bare_table):
    with pytest.raises(CommandError, match=r"no translation for the language “fi”\. It has .*pl \(Polish\)"):
        run("suggest", "term\nRauta\n", "--language", "fi")
    with pytest.raises(CommandError, match="It has none"):
        run("suggest", "term\nRauta\n", "--language", "fi", loinc=bare_table)
    with pytest.raises(CommandError, match=r"first line of .*itIT16"):
        run("suggest", "term\nFerro\n", "--language", "it")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("--language", "pl"), "name of one of the files"), (("--units", "a=metric"), "“metric”")],
)
def test_fit_ranker_takes_a_profile_for_each_file(translated_zip, tmp_path, arguments, message):
    with pytest.raises(CommandError, match=message):
        call_command("fit_ranker", "a.csv", "--loinc", translated_zip, "--output", tmp_path / "ranker", *arguments)
