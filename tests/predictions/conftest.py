import pytest

from catalogs.importing.uploads import import_file
from catalogs.loinc_releases.loading import load_release
from catalogs.mappings.deciding import Choice, set_mappings
from catalogs.mappings.targets import Target
from catalogs.models import SourceTerm
from review.demo.catalog import write_loinc_csv
from tests.predictions.files import NEW_ROWS, history_csv


@pytest.fixture(scope="session")
def loinc_csv(tmp_path_factory):
    write_loinc_csv(path := tmp_path_factory.mktemp("loinc") / "Loinc.csv")
    return path


@pytest.fixture
def release(db, loinc_csv):
    return load_release(path=loinc_csv)


@pytest.fixture
def upload_rows(terminologist):
    def upload(content=NEW_ROWS, **options):
        return import_file(user=terminologist, name="rows.csv", content=content.encode(), site="north", **options)

    return upload


@pytest.fixture
def open_rows(release, upload_rows, run_jobs):
    upload = upload_rows()
    run_jobs()
    return upload


@pytest.fixture
def history(open_rows, upload_rows, run_jobs):
    """Imported mappings, and the model trained on them."""
    upload = upload_rows(history_csv(), use_codes=True)
    run_jobs()
    return upload


@pytest.fixture
def decide(terminologist):
    def decide_one(local_code, code):
        term = SourceTerm.objects.get(code=local_code)
        return set_mappings(user=terminologist, choices=[Choice(term.pk, term.version, Target(code))]).action

    return decide_one
