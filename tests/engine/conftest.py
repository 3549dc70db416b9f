from random import Random

import pandas as pd
import pytest
from django.conf import settings

from catalogs.loinc.index import open_index
from predictions.engine.checks.base import Verdict
from predictions.engine.checks.registry import check_code
from predictions.engine.records import Example, Row
from predictions.engine.suggester import Suggester
from predictions.engine.training.train import train
from review.demo.catalog import write_loinc_csv
from review.demo.sites import WritingStyle, catalogue, offered_tests

# Kinds of term that an official release has and the demo's catalog lacks. The codes are made up.
EXTRA_TERMS = [
    {"LOINC_NUM": "900001-1", "COMPONENT": "Zorbitol", "STATUS": "DEPRECATED", "COMMON_TEST_RANK": "1"},
    {"LOINC_NUM": "900002-2", "COMPONENT": "Zorbitol"},
    {"LOINC_NUM": "900003-3", "COMPONENT": "Zorbitol", "CLASS": "PANEL.CHEM", "COMMON_TEST_RANK": "2"},
    {"LOINC_NUM": "900004-4", "COMPONENT": "Zorbitol", "STATUS": "DISCOURAGED", "COMMON_TEST_RANK": "3"},
    {"LOINC_NUM": "900005-5", "COMPONENT": "Zorbitol craving", "CLASSTYPE": "4"},
    {"LOINC_NUM": "900006-6", "COMPONENT": "Body weight", "CLASSTYPE": "2", "CLASS": "BDYWGT.ATOM", "PROPERTY": "Mass"},
]
USUAL = {"PROPERTY": "MCnc", "TIME_ASPCT": "Pt", "SYSTEM": "Ser/Plas", "SCALE_TYP": "Qn", "CLASS": "CHEM"}


@pytest.fixture(scope="session")
def release_file(tmp_path_factory):
    write_loinc_csv(path := tmp_path_factory.mktemp("release") / "Loinc.csv")
    extra = pd.DataFrame([{**USUAL, "LONG_COMMON_NAME": term["COMPONENT"], **term} for term in EXTRA_TERMS])
    pd.concat([pd.read_csv(path, dtype=str, keep_default_na=False), extra]).to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def index(release_file):
    return open_index(release_file, release_file.parent / "cache")


@pytest.fixture(scope="session")
def real_index(loinc_zip):
    return open_index(loinc_zip, settings.INDEX_CACHE_DIR)


@pytest.fixture(scope="session")
def suggest(real_index):
    """One row's prediction at a site with no history."""
    suggester = Suggester(real_index, [])
    return lambda row: suggester.suggest([row])[0]


@pytest.fixture(scope="session")
def conflicts(real_index):
    return lambda row, code: [
        outcome.detail for outcome in check_code(real_index, row, code) if outcome.verdict == Verdict.CONFLICTS
    ]


@pytest.fixture(scope="session")
def north():
    """A made-up site's rightly mapped rows: its history, and a fifth kept as new rows."""
    habits, dice = WritingStyle("north", most_panels=8), Random(1)
    lines = list(catalogue(habits, offered_tests(habits), dice))
    dice.shuffle(lines)
    examples = [Example(Row(e.term, e.unit, e.panel, e.specimen, e.site, e.code), e.loinc) for e in lines]
    return examples[len(examples) // 5 :], examples[: len(examples) // 5]


@pytest.fixture(scope="session")
def model(index, north):
    return train(index, north[0])
