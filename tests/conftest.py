import os
from pathlib import Path

import hypothesis
import pytest
from django.core.management import call_command
from django.db import connection
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

from mapping_workbench.accounts.models import Role, User
from mapping_workbench.cli import collect_garbage_rarely
from mapping_workbench.jobs.models import Job
from mapping_workbench.jobs.runner import run_queued_jobs
from predictions.ready_lane import spot_checks

collect_garbage_rarely()  # as the product does

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
hypothesis.settings.load_profile("quick")
# Hypothesis also draws the literals of whichever of our modules are imported, so any edit, or another choice of tests,
# would change every test's examples. It has no setting for that. This fails if the function is renamed.
pytest.MonkeyPatch().setattr(providers, "_get_local_constants", Constants)

pytest.register_assert_rewrite("tests.support")
pytest_plugins = ["tests.passes", "tests.support.backups", "tests.support.browser", "tests.support.own_servers"]

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_report_header():
    database = "PostgreSQL" if os.environ.get("TEST_DATABASE_URL") else "SQLite (TEST_DATABASE_URL names no PostgreSQL)"
    broker = "Redis" if os.environ.get("TEST_REDIS_URL") else "embedded (TEST_REDIS_URL names no Redis)"
    return f"database: {database}; broker: {broker}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"TEST_NO_SKIPS allows no skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder of real LOINC and real laboratory catalogues, which is not part of the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def loinc_zip(shared):
    return shared / "data" / "loinc" / "Loinc_2.82_lab.zip"


@pytest.fixture(autouse=True)
def _own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "stored-files"


@pytest.fixture(autouse=True)
def _no_spot_checks(monkeypatch):
    """A row that a test calls ready must stay so. The tests of spot checks put the share back."""
    monkeypatch.setattr(spot_checks, "SHARE", 0)


@pytest.fixture
def make_user(db):
    def make(role, username=None):
        return User.objects.get_or_create(username=username or str(role), defaults={"role": role})[0]

    return make


@pytest.fixture
def viewer(make_user):
    return make_user(Role.VIEWER)


@pytest.fixture
def terminologist(make_user):
    return make_user(Role.TERMINOLOGIST)


@pytest.fixture
def qa(make_user):
    return make_user(Role.QA)


@pytest.fixture
def admin(make_user):
    return make_user(Role.ADMIN)


@pytest.fixture
def client_for(make_user):
    """A signed-in client for a user, or for a role's name."""
    from tests.support.pages import Client  # once its package's asserts are registered

    def sign_in(who):
        client = Client()
        client.force_login(who if isinstance(who, User) else make_user(who))
        return client

    return sign_in


@pytest.fixture
def run_jobs(db):
    """Run the waiting jobs in this process. One that fails fails the test, unless `may_fail`."""

    def run(*, may_fail=False):
        jobs = run_queued_jobs()
        assert may_fail or not [(job.kind, job.message) for job in jobs if job.state == Job.State.FAILED]
        return jobs

    return run


@pytest.fixture
def transactional_db(transactional_db):
    """As pytest-django's, but quick to empty: SQLite would check each deleted row against unindexed foreign keys."""
    yield
    if connection.vendor == "sqlite":
        with connection.constraint_checks_disabled():
            call_command("flush", interactive=False, verbosity=0, inhibit_post_migrate=True)
