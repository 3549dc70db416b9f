"""Paged lists, downloads and refusals."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from django.contrib import messages
from django.core.paginator import Page
from django.db import connection
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

from catalogs.errors import CatalogError
from catalogs.exports.formats import Download, table_download
from catalogs.selectors import objects_for
from mapping_workbench.common.counting import AtLeast, Pages

PAGE_SIZE = 50


def page_of(request: HttpRequest, keys: Sequence | QuerySet, objects: QuerySet, field: str = "pk") -> Page:
    """Page through keys alone, which an index can serve, and then fetch that page's objects."""
    page = Pages(keys, PAGE_SIZE).get_page(request.GET.get("page"))
    if (
        isinstance(keys, QuerySet)
        and connection.vendor == "postgresql"
        and page.paginator.count
        and not isinstance(page.paginator.count, AtLeast)
    ):
        # Asked for only the first few of some rare rows, it may walk a whole index to find them.
        page.object_list = list(keys.all())[(page.number - 1) * PAGE_SIZE :][:PAGE_SIZE]
    page.object_list = objects_for(list(page.object_list), objects, field)
    return page


def streamed(download: Download) -> StreamingHttpResponse:
    disposition = str(content_disposition_header(True, download.name))
    headers = {"Content-Disposition": disposition}
    if download.conflicts_left_out:
        headers["Conflicts-Left-Out"] = str(download.conflicts_left_out)
    return StreamingHttpResponse(download.chunks, download.content_type, headers=headers)


def csv_download(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> StreamingHttpResponse:
    return streamed(table_download(name.removesuffix(".csv"), header, rows))


@contextmanager
def refusal_shown(on: HttpRequest | BaseForm, field: str | None = None) -> Iterator[None]:
    """A refusal ends the block, and its reason goes on the form or in a message on the next page."""
    try:
        yield
    except CatalogError as error:
        if isinstance(on, BaseForm):
            on.add_error(field, str(error))
        else:
            messages.error(on, str(error))
