"""What every released version wrote must open whole. write_version.py adds a version."""

import sqlite3
from contextlib import closing

import pytest
from django.conf import global_settings
from django.core.management import CommandError, call_command
from django.db.migrations.recorder import MigrationRecorder
from django.urls import reverse

from catalogs.mappings.targets import Target
from catalogs.models import MappingRelease, ReleaseFile, SourceTerm, Upload
from catalogs.terms.values import refresh_values
from mapping_workbench.accounts.models import User
from predictions.models import ModelVersion
from predictions.schedule import request_training
from review.deciding.decisions import Seen, decide
from tests.backups.story import PASSWORD
from tests.backups.support import LATER, SAMPLE, VERSIONS, assert_holds_all_of, contents, data_folder_of, lasting_files
from tests.support.product import manage, own_installation, running

every_version = pytest.mark.parametrize("version", VERSIONS, ids=lambda folder: folder.name)


def site_names(folder):
    with closing(sqlite3.connect(folder / "workbench.sqlite3")) as database:
        return sorted(name for (name,) in database.execute("SELECT name FROM catalogs_site"))


@every_version
def test_its_backup_restores_whole_and_work_goes_on(version, transactional_db, client, settings, run_jobs, tmp_path):
    call_command("restore", version / "backup.zip")
    call_command("backup", tmp_path / "again.zip")
    assert_holds_all_of(tmp_path / "again.zip", version / "backup.zip")
    with Upload.objects.get(state="preview").opened() as waiting:
        assert waiting.read() == b"term\nUrea\n"
    values = SourceTerm.objects.order_by("pk").values_list("count", "summary", "context")
    restored = list(values.all())
    refresh_values(SourceTerm.objects.all())  # as a withdrawal would, from what the upgrade read in the uploads' rows
    assert list(values.all()) == restored

    settings.PASSWORD_HASHERS = global_settings.PASSWORD_HASHERS
    assert client.post(reverse("accounts:sign_in"), {"username": "admin", "password": PASSWORD}).status_code == 302
    lists = ("home", "review:screen", "review:inbox", "review:activity", "qa:overview", "qa:samples", "jobs:list")
    details = [row.get_absolute_url() for model in (SourceTerm, Upload, MappingRelease) for row in model.objects.all()]
    for url in (*map(reverse, lists), "/models/", *details[-10:]):
        assert client.get(url, follow=True).status_code == 200, url
    frozen = ReleaseFile.objects.get()
    download = client.get(reverse("catalogs:mapping_release_file", args=[frozen.release_id]))
    assert download.getvalue() == contents(version / "backup.zip")["files"][frozen.file.name]

    term, old_model = SourceTerm.objects.get(code="K"), ModelVersion.objects.first()
    decide(user=User.objects.get(username="qa"), rows=[Seen(term.pk, term.version)], target=Target("2823-3"))
    request_training()
    run_jobs()
    assert ModelVersion.objects.first().pk > old_model.pk


@every_version
def test_its_database_is_backed_up_and_migrated_whole(version, tmp_path):
    environment = data_folder_of(version, tmp_path)
    with running("serve", "--port", "0", *LATER, environment=environment, log=tmp_path / "log") as server:
        assert server.health()["database"]
    (before,) = (tmp_path / "backups").iterdir()
    assert str(before) in server.output
    assert contents(before) == contents(version / "backup.zip") | {"files": lasting_files(version / "backup.zip")}
    assert site_names(tmp_path) == ["NORTH", "SOUTH"]

    with closing(sqlite3.connect(tmp_path / "workbench.sqlite3")) as database, database:
        database.execute("UPDATE catalogs_site SET name = lower(name)")
    assert not manage("backup", tmp_path / "after.zip", *LATER, environment=environment).returncode
    assert_holds_all_of(tmp_path / "after.zip", before)
    for name, content in contents(version / "backup.zip")["files"].items():
        assert (tmp_path / "files" / name).read_bytes() == content

    going_back = manage("run", "--port", "0", environment=environment)
    assert (going_back.returncode, "A newer version of the workbench" in going_back.stderr) == (1, True)


def test_an_older_backup_is_migrated_even_in_a_database_that_was_migrated_before(tmp_path):
    for command in (("migrate",), ("restore", SAMPLE)):
        assert not manage(*command, *LATER, environment=own_installation(tmp_path)).returncode
    assert site_names(tmp_path) == ["NORTH", "SOUTH"]


def test_without_a_backup_there_is_no_migration(tmp_path):
    environment = data_folder_of(VERSIONS[-1], tmp_path)
    model = next((tmp_path / "files" / "models").iterdir())
    model.unlink()
    model.mkdir()  # which cannot be read as a file
    result = manage("serve", "--port", "0", *LATER, environment=environment)
    assert (result.returncode, "The database was not upgraded" in result.stderr) == (1, True)
    assert site_names(tmp_path) == ["north", "south"]


@pytest.mark.parametrize(
    "command", [("load_loinc", SAMPLE), ("load_concepts", SAMPLE), ("invite", "admin"), ("worker", "--check")]
)
def test_a_command_on_an_older_or_a_new_database_says_what_to_do(command, db):
    applied = MigrationRecorder.Migration.objects
    applied.filter(app="review").delete()
    with pytest.raises(CommandError, match="is from an older version"):
        call_command(*command)
    applied.all().delete()
    with pytest.raises(CommandError, match=r"holds no workbench yet\. Start `run` or `serve` first"):
        call_command(*command)
