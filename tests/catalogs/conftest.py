import csv
import io
import zipfile

import pytest

from catalogs.loinc_releases.loading import load_release
from review.demo.catalog import write_loinc_csv
from tests.catalogs.support import COPYRIGHTED, DEPRECATED, GLUCOSE, upload


@pytest.fixture(scope="session")
def release_zip(tmp_path_factory):
    """The demo's terms in the official layout, with a deprecated term and one under a third party's copyright."""
    folder = tmp_path_factory.mktemp("release")
    write_loinc_csv(folder / "Loinc.csv")
    rows = list(csv.DictReader((folder / "Loinc.csv").read_text(encoding="utf-8").splitlines()))
    made_up = rows[0] | {"COMPONENT": "Made up", "RELATEDNAMES2": "", "COMMON_TEST_RANK": 0}
    rows += [
        made_up | {"LOINC_NUM": DEPRECATED, "LONG_COMMON_NAME": "Deprecated sugar", "STATUS": "DEPRECATED"},
        made_up | {"LOINC_NUM": COPYRIGHTED, "LONG_COMMON_NAME": "A score", "EXTERNAL_COPYRIGHT_NOTICE": "© Its owner"},
    ]
    table = io.StringIO()
    writer = csv.DictWriter(table, [*rows[0], "STATUS", "EXTERNAL_COPYRIGHT_NOTICE"])
    writer.writeheader()
    writer.writerows(rows)
    members = {
        "LoincTable/Loinc.csv": table.getvalue(),
        "LoincTable/MapTo.csv": f"LOINC,MAP_TO\n{DEPRECATED},{GLUCOSE}",
    }
    with zipfile.ZipFile(folder / "Loinc_2.80.zip", "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text)  # undated, so that its index is cached between runs
    return folder / "Loinc_2.80.zip"


@pytest.fixture
def loinc(db, release_zip):
    return load_release(path=release_zip)


@pytest.fixture
def tests(loinc, admin):
    """Three open rows at the site north, and one at south."""
    rows = "site,term,unit,count\nnorth,Glucose,mg/dL,30\nnorth,NA,mmol/L,20\nnorth,Comment,,\nsouth,Creat,mg/dL,50\n"
    return upload(admin, rows)
