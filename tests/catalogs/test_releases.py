import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.urls import reverse

from catalogs.loinc_releases.loading import load_release
from catalogs.models import LoincRelease, LoincTerm
from catalogs.selectors import current_index
from review.demo.catalog import write_loinc_csv
from tests.catalogs.support import COPYRIGHTED, GLUCOSE, catalog, decide, downloaded

LOAD, RELEASES = reverse("catalogs:load_release"), reverse("catalogs:releases")


def send(client, name, content):
    return client.post(LOAD, {"file": SimpleUploadedFile(name, content)}, follow=True)


def test_an_admin_loads_a_release_in_the_browser(client_for, release_zip, run_jobs):
    client = client_for("admin")
    assert "waiting for its turn" in send(client, release_zip.name, release_zip.read_bytes()).text
    assert current_index() is None
    run_jobs()
    assert "LOINC 2.80 is loaded" in client.get(RELEASES).text
    assert len(current_index()) == LoincTerm.objects.current().count() == LoincRelease.current().term_count


@pytest.mark.parametrize("role", ["viewer", "terminologist", "qa"])
def test_nobody_else_does(client_for, release_zip, role):
    assert send(client_for(role), release_zip.name, release_zip.read_bytes()).status_code == 403
    assert "Ask an admin" in client_for(role).get(RELEASES).text


def test_a_wrong_file_is_explained_and_changes_nothing(loinc, client_for, run_jobs, settings):
    client = client_for("admin")
    send(client, "tests.csv", b"term,unit\nSodium,mmol/L\n")
    run_jobs(may_fail=True)
    assert "lacks LOINC_NUM" in client.get(RELEASES).text
    assert list(LoincRelease.objects.all()) == [loinc] == [LoincRelease.current()]
    assert len(list((settings.MEDIA_ROOT / "loinc").iterdir())) == 1


def test_the_command(db, release_zip, tmp_path, capsys):
    call_command("load_loinc", release_zip)
    assert "LOINC 2.80 is loaded" in capsys.readouterr().out
    with pytest.raises(CommandError, match="not a file"):
        call_command("load_loinc", tmp_path / "missing.zip")


def test_an_interrupted_load_is_finished_by_the_next(db, release_zip, monkeypatch):
    monkeypatch.setattr("catalogs.loinc_releases.loading.BATCH", 100)

    def die_midway(stage, done, total):
        if done:
            raise MemoryError

    with pytest.raises(MemoryError):
        load_release(path=release_zip, progress=die_midway)
    assert (LoincRelease.current(), LoincTerm.objects.count()) == (None, 100)
    assert load_release(path=release_zip).term_count == LoincTerm.objects.count()


def test_another_release_changes_no_mapping_and_loses_no_name(tests, admin, client_for, release_zip, tmp_path):
    decide(admin, "Comment", COPYRIGHTED)
    write_loinc_csv(tmp_path / "Loinc.csv")
    call_command("load_loinc", tmp_path / "Loinc.csv", switch=True)
    assert (COPYRIGHTED in current_index(), GLUCOSE in current_index()) == (False, True)
    assert catalog()["Comment"] == COPYRIGHTED
    client = client_for(admin)
    assert downloaded(client.get(reverse("catalogs:export")))[0]["loinc_name"] == "A score"
    assert "does not have this code" in client.get(reverse("catalogs:loinc_term", args=[COPYRIGHTED])).text

    call_command("load_loinc", release_zip, switch=True)
    assert (COPYRIGHTED in current_index(), LoincRelease.objects.count()) == (True, 2)
