import socket
import stat
import subprocess

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.product import MANAGE, running, wait_until

PASSWORD = "a long enough phrase"


@pytest.fixture
def launch(tmp_path):
    """Start a fresh installation of its own, as a user does."""

    def start(*arguments, **environment):
        own = {"WORKBENCH_DATA_DIR": str(tmp_path / "data"), "DATABASE_URL": "", "REDIS_URL": ""}
        log = tmp_path / f"log-{len(list(tmp_path.iterdir()))}"
        return running("run", "--port", "0", *arguments, environment=own | environment, log=log)

    return start


def workers_of(launcher):
    wait_until(lambda: not launcher.health()["queues_without_worker"], "the workers to report")
    return psutil.Process(launcher.popen.pid).children()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_printed_link_creates_the_admin_once(open_page, launch, tmp_path):
    with launch() as launcher:
        page = open_page(launcher.url)
        page.goto("/")
        expect(page.get_by_text("Nobody has an account yet")).to_be_visible()
        page.goto(launcher.link)
        page.get_by_label("User name").fill("admin")
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.get_by_label("Password confirmation").fill(PASSWORD)
        page.get_by_role("button", name="Create the admin").click()
        page.get_by_text("Setup", exact=True).click()
        expect(page.get_by_role("link", name="People", exact=True)).to_be_visible()
        assert open_page(launcher.url).goto(launcher.link).status == 410
    with launch() as again:
        assert again.link == f"{again.url}/"
    for private in (tmp_path / "data", tmp_path / "data" / "secret-key"):
        assert not private.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def test_it_listens_on_loopback_alone_and_ctrl_c_stops_everything(launch):
    with launch() as launcher:
        workers = workers_of(launcher)
        sockets = psutil.Process(launcher.popen.pid).net_connections()
        assert [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
        assert len(workers) == 2
        assert launcher.stop() == 0
        assert all(map(has_ended, workers))
        assert "Traceback" not in launcher.output


def test_a_dead_worker_is_replaced_and_none_outlives_a_killed_launcher(launch):
    with launch() as launcher:
        killed = workers_of(launcher)[0]
        killed.kill()
        wait_until(lambda: len(set(workers_of(launcher)) - {killed}) == 2, "another worker")
        workers = workers_of(launcher)
        launcher.popen.kill()
        wait_until(lambda: all(map(has_ended, workers)), "the workers to end", seconds=30)


def test_a_second_launcher_on_the_same_data_is_refused(launch):
    with launch() as first:
        assert first.health()["database"]
        with launch() as second:
            assert second.popen.wait(60) == 1
            assert "already running" in second.output
        assert first.health()["database"]


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = subprocess.run([*MANAGE, "run", "--port", port], capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert f"Cannot listen on 127.0.0.1:{port}" in result.stderr
