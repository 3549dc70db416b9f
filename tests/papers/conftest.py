import pytest
from django.conf import settings

from catalogs.loinc.index import open_index
from review.demo.catalog import write_loinc_csv


@pytest.fixture(scope="session")
def loinc_csv(tmp_path_factory):
    write_loinc_csv(path := tmp_path_factory.mktemp("loinc") / "Loinc.csv")
    return path


@pytest.fixture(scope="session")
def index(loinc_csv):
    return open_index(loinc_csv, settings.INDEX_CACHE_DIR)
