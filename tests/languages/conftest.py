"""The demo's terms, with made-up variants: Polish and Chinese by parts, and Turkish by whole names alone."""

import csv
import io
import zipfile

import pytest

from catalogs.loinc.index import open_index
from catalogs.loinc.languages.cache import open_translator
from catalogs.loinc.languages.variants import COLUMNS
from catalogs.loinc_releases.loading import load_release
from review.demo.catalog import write_loinc_csv
from tests.api.conftest import _fresh_rate_limits, api, api_for  # noqa: F401

FOLDER = "AccessoryFiles/LinguisticVariants"
POLISH = {
    "Sodium": "Sód",
    "Potassium": "Potas",
    "Iron": "Żelazo",
    "Glucose": "Glukoza",
    "Protein": "Białko",
    "Urate": "Kwas moczowy",
    "Leukocytes": "Krwinki białe",
    "Erythrocytes": "Krwinki czerwone",
    "Ser/Plas": "Surowica",
    "Urine": "Mocz",
}
CHINESE = {"Glucose": "葡萄糖", "Protein": "蛋白质", "Urine": "尿液"}
TURKISH = {"Iron": "Demir", "Glucose": "Şeker", "Protein": "Protein", "Sodium": "Sodyum", "Urine": "İdrar"}


def variant(terms, row_for):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(COLUMNS))
    writer.writeheader()
    writer.writerows({"LOINC_NUM": term["LOINC_NUM"], **row_for(term)} for term in terms)
    writer.writerow({"LOINC_NUM": "99992-0", "COMPONENT": "Not in this release"})
    return text.getvalue()


def by_parts(terms, words):
    translated = [term for term in terms if term["COMPONENT"] in words]
    return variant(translated, lambda term: {axis: words.get(term[axis], "") for axis in ("COMPONENT", "SYSTEM")})


def by_whole_names(terms, words):
    def name(term):
        return {"LinguisticVariantDisplayName": f"{words[term['COMPONENT']]} {words.get(term['SYSTEM'], '')}"}

    return variant([term for term in terms if term["COMPONENT"] in words], name)


@pytest.fixture(scope="session")
def bare_table(tmp_path_factory):
    write_loinc_csv(path := tmp_path_factory.mktemp("languages") / "Loinc.csv")
    return path


@pytest.fixture(scope="session")
def translated_zip(bare_table):
    table = bare_table.read_text(encoding="utf-8")
    terms = list(csv.DictReader(table.splitlines()))
    members = {
        "LoincTable/Loinc.csv": table,
        f"{FOLDER}/LinguisticVariants.csv": "ISO_LANGUAGE,LANGUAGE_NAME\npl,Polish (POLAND)\ntr,Turkish (TURKEY)\n"
        "zh,Chinese (CHINA)\nit,Italian (ITALY)\nes,Spanish (SPAIN)\n",
        f"{FOLDER}/plPL29LinguisticVariant.csv": by_parts(terms, POLISH),
        f"{FOLDER}/trTR19LinguisticVariant.csv": by_whole_names(terms, TURKISH),
        f"{FOLDER}/zhCN5LinguisticVariant.csv": by_parts(terms, CHINESE),
        f"{FOLDER}/zhTW99LinguisticVariant.csv": by_parts(terms, {"Iron": "鐵質"}),
        f"{FOLDER}/esES12LinguisticVariant.csv": by_parts(terms, {}),
        f"{FOLDER}/itIT16LinguisticVariant.csv": "a file that was damaged",
    }
    with zipfile.ZipFile(path := bare_table.with_name("Loinc_2.80.zip"), "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text)  # undated, so that its index is cached between runs
    return path


@pytest.fixture(scope="session")
def translator(translated_zip):
    index = open_index(translated_zip, translated_zip.parent)
    return lambda language: open_translator(translated_zip, language, index, translated_zip.parent)


@pytest.fixture
def loinc(db, translated_zip):
    return load_release(path=translated_zip)
