"""Using an installation from outside, as a person or a script does."""

import re
from contextlib import contextmanager

import requests

from tests.backups.story import PASSWORD
from tests.predictions.files import SODIUM
from tests.support.product import wait_until


class Visitor(requests.Session):
    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False

    def request(self, method, path, **options):
        return super().request(method, self.url + path, **options)

    def submit(self, path, **fields):
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.get(path).text)[1]
        return self.post(path, data={"csrfmiddlewaretoken": token, **fields})

    def decide(self, term):
        """Replace the term's mapping, whatever it is."""
        rows = [{"source_term": term["id"], "version": term["version"]}]
        other = "2823-3" if SODIUM in str(term["mapping"]) else SODIUM
        return self.post("/api/v1/decisions/", json={"rows": rows, "loinc": other, "confirmed": True})

    def term(self):
        return self.get("/api/v1/source-terms/1/").json()

    def upload(self, site, content):
        return self.post(
            "/api/v1/uploads/", data={"site": site, "use_codes": False}, files={"file": ("a.csv", content)}
        )

    def follow(self, upload, until):
        """The upload, once `until` holds for the states of its jobs."""

        def reached():
            now = self.get(upload.headers["Location"]).json()
            return until([job["state"] for job in now["jobs"]]) and now

        return wait_until(reached, "the upload's jobs")


@contextmanager
def admin_of(server):
    """Of the installation in tests/backups/versions, signed in and with a token."""
    with Visitor(server.url) as visitor:
        visitor.submit("/accounts/sign-in/", username="admin", password=PASSWORD)
        token = re.search(r"mwb_[\w-]{20,}", visitor.submit("/accounts/tokens/", name="trial").text)[0]
        visitor.headers["Authorization"] = f"Bearer {token}"
        yield visitor
