"""Behind a TLS proxy, and what the log may hold."""

import http.client
import logging
import os
import re
import socket
import subprocess
from contextlib import closing
from urllib.parse import urlencode, urlsplit

import pytest

from mapping_workbench.accounts import links
from mapping_workbench.accounts.tokens import issue_token
from tests.support.product import MANAGE, running, wait_until

HOST = "mapping.example.org"  # only ever a header: every request goes to the loopback port
PASSWORD = "a long enough phrase"


@pytest.fixture
def behind_tls(tmp_path, monkeypatch):
    monkeypatch.delenv("DJANGO_ALLOW_ASYNC_UNSAFE", raising=False)  # browser tests leave it set
    own = {"WORKBENCH_DATA_DIR": str(tmp_path / "data"), "DATABASE_URL": "", "REDIS_URL": ""}
    return own | {"WORKBENCH_URL": f"https://{HOST}", "WORKBENCH_LOG_LEVEL": "DEBUG"}


def check(environment):
    command = [*MANAGE, "check", "--deploy", "--fail-level", "WARNING"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_the_deployment_checks_are_clean(behind_tls):
    assert "no issues (0 silenced)" in check(behind_tls).stdout


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("WORKBENCH_SECRET_KEY", "guessable"),
        ("WORKBENCH_URL", HOST),
        ("DATABASE_URL", "postgres://workbench:guess/able@127.0.0.1/workbench"),
        ("DATABASE_URL", "workbench:guessable@127.0.0.1/workbench"),
        ("REDIS_URL", "redis://:guess/able@127.0.0.1/0"),
        ("WORKBENCH_TIME_ZONE", "Europe/Amsterdm"),
        ("WORKBENCH_LOG_LEVEL", "verbose"),
        ("WORKBENCH_API_RATE", "6,000"),
    ],
)
def test_an_unsafe_or_unreadable_setting_is_named_and_not_quoted(behind_tls, name, value):
    refusal = check(behind_tls | {name: value})
    assert refusal.returncode
    assert name in refusal.stderr
    assert "Traceback" not in refusal.stderr
    assert "guess" not in refusal.stderr


def test_the_first_admin_gets_in_through_a_proxy_and_the_log_holds_no_secret(behind_tls, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def forward(path, body=None, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as proxy:
            usual = {"Host": HOST, "Content-Type": "application/x-www-form-urlencoded"}
            proxy.request("POST" if body else "GET", path, body and urlencode(body), usual | headers)
            return (answer := proxy.getresponse()), answer.read().decode()

    with running("serve", "--port", str(port), environment=behind_tls, log=tmp_path / "log") as server:
        link = wait_until(lambda: re.search(rf"https://{HOST}/\S+\n", server.output), "the server to start")[0].strip()
        form, page = forward(path := urlsplit(link).path)
        assert "max-age=31536000" in form.headers["Strict-Transport-Security"]
        assert forward(path, Host="elsewhere.example.org")[0].status == 400
        cookie = form.headers["Set-Cookie"].partition(";")[0]
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', page)[1]
        values = {"csrfmiddlewaretoken": token, "username": "first", "password1": PASSWORD, "password2": PASSWORD}
        assert forward(path, values, Cookie=cookie, Origin=f"http://{HOST}")[0].status == 403
        made, _ = forward(path, values, Cookie=cookie, Origin=f"https://{HOST}")
        assert made.status == 302
        cookies = made.headers.get_all("Set-Cookie")
        assert all("Secure" in each and "SameSite" in each for each in cookies)
        session = next(each for each in cookies if "workbench_session" in each)
        assert "HttpOnly" in session
        # A password is often typed into the box for the name.
        mistyped = {"csrfmiddlewaretoken": token, "username": PASSWORD, "password": PASSWORD}
        assert forward("/accounts/sign-in/", mistyped, Cookie=cookie, Origin=f"https://{HOST}")[0].status == 200

    log = server.output.replace(link, "", 1).lower()  # it is printed once, on purpose
    assert "forbidden" in log
    key = (tmp_path / "data" / "secret-key").read_text()
    for secret in (path.split("/")[-2], PASSWORD, key, re.search("=(\\w+)", session)[1]):
        assert secret.lower() not in log


def test_an_error_that_quotes_a_secret_is_logged_without_it(admin, settings, monkeypatch):
    monkeypatch.setenv("WORKBENCH_UMLS_KEY", "the-umls-key")
    monkeypatch.setitem(settings.STORAGES["default"], "OPTIONS", {"secret_key": "its-secret", "bucket": "its-bucket"})
    link, token = links.password_link(admin), issue_token(user=admin, name="tests")
    error = OSError(f"redis://:its-p@ssword@127.0.0.1/0 {token} {settings.SECRET_KEY} ?apiKey=the-umls-key")
    error.add_note("its-bucket refused its-secret")
    record = logging.makeLogRecord({"msg": "Failed: %s", "args": (link,), "exc_info": (OSError, error, None)})
    line = logging.getLogger().handlers[0].format(record)
    assert line.endswith(
        "Failed: /accounts/welcome/[hidden]\n"
        "OSError: redis://:[hidden]@127.0.0.1/0 mwb_[hidden] [hidden] ?apiKey=[hidden]\n"
        "its-bucket refused [hidden]"
    )


def test_a_crash_shows_the_visitor_nothing_of_itself(client_for, monkeypatch):
    def crash(*args, **kwargs):
        raise RuntimeError("a private detail")

    monkeypatch.setattr("mapping_workbench.accounts.tokens.revocable_by", crash)
    client = client_for("viewer")
    client.raise_request_exception = False
    response = client.get("/accounts/tokens/")
    assert (response.status_code, "Something went wrong" in response.text) == (500, True)
    assert "private detail" not in response.text
