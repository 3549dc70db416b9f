"""Whatever a person or a file says stays text: in pages, charts, headers, file names and spreadsheets."""

import csv
import io
import json
import re
import zipfile
from html.parser import HTMLParser
from urllib.parse import parse_qsl, quote, urljoin, urlsplit

from django.urls import resolve, reverse

from review.samples.sampling import record_verdict
from tests.catalogs.support import rolled_back
from tests.security.edits import edits
from tests.security.support import HOSTILE, every_url

# What a database may refuse, and what no integer column holds.
UNSTORABLE = ("a\x00b", "9" * 30)


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.names, self.links, self.fields = set(), [], set()
        self.feed(response.text)

    def handle_starttag(self, tag, attrs):
        self.names |= {tag, *(name for name, _ in attrs)}
        self.links += [value for name, value in attrs if name in ("href", "hx-get", "data-panel", "data-search")]
        self.fields |= {value for name, value in attrs if name == "name" and tag in ("input", "select")}


def check(response):
    """Fails unless the answer is harmless. Returns its text."""
    address, kind = response.request["PATH_INFO"], response.get("Content-Type", "")
    assert response.status_code < 500, address
    assert "X-Injected" not in response
    if disposition := response.get("Content-Disposition"):
        assert re.fullmatch(r'(attachment|inline); filename="\w[\w. -]*"', disposition), address
    content = response.getvalue()
    if "spreadsheet" in kind:
        with zipfile.ZipFile(io.BytesIO(content)) as book:
            text = "".join(book.read(name).decode() for name in book.namelist())
        assert not re.search("<f[ >]|<x-injected", text), address
        return text
    text = content.decode("utf-8-sig")
    if "html" in kind:
        assert not [name for name in Page(response).names if "x-injected" in name], address
    elif "csv" in kind:
        assert not [cell for row in csv.reader(io.StringIO(text)) for cell in row if cell.startswith("=")], address
    elif "json" in kind:
        json.loads(text)
    return text


def crawl(client, *starts):
    """Each kind of page and download that links lead to. The review screen is opened on every row."""
    waiting, seen = list(starts), set()
    while waiting:
        address = urlsplit(waiting.pop(0))
        query = dict(parse_qsl(address.query))
        kind = (address.path, *sorted(query), *(query.get(name) for name in ("format", "row", "rows", "key")))
        if address.netloc or address.path.startswith("/static/") or kind in seen:
            continue
        if (name := resolve(address.path).view_name) == "catalogs:loinc_term" and name in seen:
            continue
        seen |= {kind, name}
        response = client.get(address.path, query)
        yield name, address.path, query, response
        if "html" in response.get("Content-Type", ""):
            waiting += [urljoin(address.path, link) for link in Page(response).links]


def test_in_what_was_stored_and_in_what_is_asked(world, client_for, subtests):
    client = client_for(world.admin)
    starts = [
        "/",
        "/accounts/tokens/",
        reverse("catalogs:upload_preview", args=[world.draft.pk]),
        f"{world.release.get_absolute_url()}?against={world.release.pk - 1}&download=1",
        f"{world.release.get_absolute_url()}?against={world.release.pk - 1}",
        *(f"/review/?row={pk}" for pk in world.ids.values() if pk),
        *(f"/api/v1/{name}/" for name in ("uploads", "sites", "source-terms", "mappings", "findings", "releases")),
    ]
    showing, asked = set(), set()
    with subtests.test("pages, downloads and their filters"):
        for name, path, query, response in crawl(client, *starts):
            if "x-injected" in check(response):
                showing.add(name)
            if name not in asked and "html" in response.get("Content-Type", ""):
                asked.add(name)
                fields = Page(response).fields | {"page", *query}
                for text in (HOSTILE, *UNSTORABLE):
                    check(client.get(path, dict.fromkeys(fields, text)))
                    check(client.get(path, dict.fromkeys(fields & {"q", "query", "page"}, text)))
        assert world.site.name == HOSTILE
        assert len(showing) > 35
        assert {"home", "review:screen", "qa:audit", "qa:item", "review:export_questions", "catalogs:export"} <= showing

    with subtests.test("forms, and the messages that answer them"):
        for edit in edits(world):
            texts = [name for name, value in edit.values.items() if isinstance(value, str)]
            for changes in ({}, *({name: text} for name in texts for text in (HOSTILE, *UNSTORABLE))):
                with rolled_back():
                    check(edit.send(client, **changes))
            check(client.get("/jobs/"))

    with subtests.test("addresses"):
        for url in every_url():
            for text in (HOSTILE.replace("/", ""), *UNSTORABLE) if "<" in url.route else ():
                check(client.get(url.filled(quote(text))))

    with subtests.test("a sample's report"):
        for item in world.sample.items.all():
            for reviewer in (world.admin, world.author):
                record_verdict(user=reviewer, item=item, stage="judging", category="insufficient")
        assert "x-injected" in check(client.get(world.sample.get_absolute_url()))


def test_at_the_sign_in(client, db):
    for text in (HOSTILE, "ß" * 150, *UNSTORABLE):
        values = {"username": text, "password": text, "next": text}
        check(client.post("/accounts/sign-in/", values, headers={"User-Agent": text}))
