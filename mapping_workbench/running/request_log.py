"""A line in the log for each request. It names the route, since a path may hold a one-time link or a search."""

import logging
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase

logger = logging.getLogger(__name__)

SLOW_SECONDS = 5

Handler = Callable[[HttpRequest], HttpResponseBase]


def request_log(respond: Handler) -> Handler:
    def logged(request: HttpRequest) -> HttpResponseBase:
        started = time.monotonic()
        response = respond(request)
        seconds = time.monotonic() - started
        if match := request.resolver_match:
            level = logging.WARNING if seconds > SLOW_SECONDS else logging.INFO
            logger.log(level, "%s /%s gave %s in %.3f s", request.method, match.route, response.status_code, seconds)
        return response

    return logged
