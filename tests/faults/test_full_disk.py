"""A limit on the size of the product's files stands for a full disk: a test may not be allowed to mount one."""

import sys

import psutil
import pytest

from mapping_workbench.running.outages import DISK_FULL
from tests.backups.support import VERSIONS, data_folder_of
from tests.faults.support import admin_of
from tests.support.product import running, wait_until

WIDE_ROWS = "term,panel\n" + "".join(f"Test {number},{'panel ' * 80}\n" for number in range(800))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, to limit a running process")
def test_a_full_disk_loses_nothing_and_work_goes_on_once_there_is_room(tmp_path):
    def leave_room(size):
        for process in (psutil.Process(launcher.popen.pid), *psutil.Process(launcher.popen.pid).children()):
            process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    environment = data_folder_of(VERSIONS[-1], tmp_path)
    with (
        running("run", "--port", "0", environment=environment, log=tmp_path / "log") as launcher,
        admin_of(launcher) as admin,
    ):
        wait_until(lambda: admin.get("/review/").ok and not launcher.health()["queues_without_worker"], "the start")
        terms = admin.get("/api/v1/source-terms/").json()
        leave_room((tmp_path / "workbench.sqlite3-wal").stat().st_size + 600_000)
        upload = admin.upload("wide", WIDE_ROWS)
        (job,) = admin.follow(upload, lambda states: states[0] in ("done", "failed"))["jobs"]
        assert job["message"] == DISK_FULL
        assert "Try again" in admin.get("/jobs/").text

        leave_room(20_000)
        stored = set((tmp_path / "files").rglob("*"))
        for refusal in (admin.decide(admin.term()), admin.upload("more", WIDE_ROWS)):
            assert (refusal.status_code, DISK_FULL in refusal.text) == (503, True)
        assert set((tmp_path / "files").rglob("*")) == stored
        assert admin.get("/api/v1/source-terms/").json() == terms
        assert admin.get("/catalogs/mappings/").ok

        leave_room(psutil.RLIM_INFINITY)
        admin.post(f"/jobs/{job['id']}/retry/", headers={"X-CSRFToken": admin.cookies["csrftoken"]})
        followed = admin.follow(upload, lambda states: states[0] in ("done", "failed"))
        assert followed["jobs"][0]["message"] == "800 new, 0 already known, 0 rejected."
        assert admin.decide(admin.term()).ok
