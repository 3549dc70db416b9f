"""Django's test client, for pages that are sent in parts. Benchmarks use it too."""

from django import test
from django.http import HttpResponse
from django.test.client import ClientHandler


class Client(test.Client):
    """Reads a streamed page to its end, as a browser does, so that its `text` and `context` are whole."""

    def __init__(self):
        super().__init__()
        self.handler = _Handler(enforce_csrf_checks=False)


class _Handler(ClientHandler):
    def get_response(self, request):
        response = super().get_response(request)
        if not (response.streaming and response.get("Content-Type", "").startswith("text/html")):
            return response
        whole = HttpResponse(response.getvalue(), status=response.status_code, headers=response.headers)
        whole.cookies = response.cookies
        return whole
