"""Paged lists and CSV downloads."""

from collections.abc import Iterable, Sequence
from itertools import chain

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

from catalogs.files.writer import csv_chunks

PAGE_SIZE = 50


def page_of(request: HttpRequest, keys: Sequence | QuerySet, objects: QuerySet, field: str = "pk") -> Page:
    """Page through keys alone, which an index can serve however deep the page, and then fetch that page's objects."""
    page = Paginator(keys, PAGE_SIZE).get_page(request.GET.get("page"))
    shown = list(page.object_list)
    found = {getattr(item, field): item for item in objects.filter(**{f"{field}__in": shown})}
    page.object_list = [found[key] for key in shown if key in found]
    return page


def csv_download(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> StreamingHttpResponse:
    # Without the byte-order mark, Excel reads µmol/L as Windows-1252.
    return StreamingHttpResponse(
        chain(["\ufeff"], csv_chunks(header, rows)),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": str(content_disposition_header(True, name))},
    )
