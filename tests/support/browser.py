"""Fixtures for tests in Chromium, against the real product."""

import os
import shutil

import pytest
from django.conf import settings as django_settings
from playwright.sync_api import expect, sync_playwright

from tests.support.product import running, shared_database_environment

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture(scope="session")
def chromium():
    names = filter(None, [os.environ.get("TEST_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"])
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium: put it on the PATH, or name it in TEST_CHROMIUM")
    # Playwright's event loop makes Django think that the tests are asynchronous, which they are not.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def product(transactional_db, settings, tmp_path):
    """`manage.py run` on this test's database and files, so that the test can set up and check through the ORM."""
    settings.MEDIA_ROOT = settings.DATA_DIR / "files"
    with running("run", "--port", "0", environment=shared_database_environment(), log=tmp_path / "log") as process:
        assert process.url
        yield process
    assert "Traceback" not in process.output


@pytest.fixture
def open_page(chromium):
    """Open a page in a browser of its own. A script error or a breach of the security policy fails the test."""
    contexts, errors = [], []

    def open_one(base_url, **options):
        contexts.append(chromium.new_context(base_url=base_url, viewport={"width": 1280, "height": 800}, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        return page

    yield open_one
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def page_for(chromium, product, open_page, client_for):
    """A page of the running product, signed in as a user or as a role's name."""

    def sign_in(who, **options):
        page = open_page(product.url, **options)
        name = django_settings.SESSION_COOKIE_NAME
        page.context.add_cookies([{"name": name, "value": client_for(who).cookies[name].value, "url": product.url}])
        return page

    return sign_in


@pytest.fixture
def browse(live_server, open_page, client_for):
    """A signed-in page of a server with no workers, so that suggestions change only when the test changes them."""

    def visit(who, url, **options):
        page = open_page(live_server.url, **options)
        cookie = client_for(who).cookies[django_settings.SESSION_COOKIE_NAME]
        page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": live_server.url}])
        page.goto(url)
        return page

    return visit
