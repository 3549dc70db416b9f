"""Sending a page's frame first, so that the browser loads and draws it while the server reads the rest."""

import logging
from collections.abc import Iterator
from typing import Any

from django.core.signals import got_request_exception
from django.http import HttpRequest, StreamingHttpResponse
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from mapping_workbench.running.outages import outage_behind

logger = logging.getLogger(__name__)

_GAP = SafeString("<!-- the rest -->")  # which no escaped text can hold


def streamed_page(
    request: HttpRequest, frame: str, context: dict[str, Any], rest: Iterator[str]
) -> StreamingHttpResponse:
    """The template `frame` has a `{{ rest }}`. It is drawn at once, since its messages and token set cookies."""
    before, after = render_to_string(frame, context | {"rest": _GAP}, request).split(_GAP)

    def parts() -> Iterator[str]:
        yield before
        try:
            yield from rest
        except Exception as error:  # the status has been sent, so only the page can tell
            got_request_exception.send(None, request=request)
            logger.exception("A page was cut short.")
            yield render_to_string("partials/cut_short.html", {"cause": outage_behind(error)})
        yield after

    return StreamingHttpResponse(parts(), headers={"X-Accel-Buffering": "no"})  # or nginx would hold the frame back
