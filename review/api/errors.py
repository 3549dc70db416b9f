"""Every refusal in one shape: a code for programs, and a sentence for people."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import PermissionDenied, RequestDataTooBig, SuspiciousOperation
from django.http import Http404
from rest_framework import exceptions, serializers
from rest_framework.response import Response
from rest_framework.views import exception_handler

from catalogs.errors import CatalogError, ConflictError, DeprecatedCodeError, ExportError
from mapping_workbench.jobs.registry import JobError
from review.deciding.decisions import NeedsConfirmationError

PROBLEMS_SHOWN = 20


class ErrorSerializer(serializers.Serializer):
    code = serializers.CharField()
    detail = serializers.CharField()
    problems = serializers.DictField(
        child=serializers.CharField(), required=False, help_text="`invalid`: by field, such as `rows.3.term`."
    )
    source_terms = serializers.ListField(
        child=serializers.IntegerField(),
        required=False,
        help_text="`stale`: the rows that changed. `needs_confirmation`: those whose mapping would be replaced.",
    )
    conflicts = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="`needs_confirmation`: the checks that object."
    )
    replacements = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="`deprecated`: what LOINC offers instead."
    )
    remedies = serializers.DictField(required=False, help_text="`would_mislead`: values to try, by parameter.")


def refusal(error: Exception, context: dict[str, Any]) -> Response | None:
    """None for an error that nobody foresaw."""
    match error:
        case ConflictError():
            return _refusal(409, "stale", error, source_terms=error.source_term_ids)
        case NeedsConfirmationError():
            detail = "Nothing was saved. Send it again with `confirmed` to overrule a check or replace a mapping."
            replaced = [term.pk for term in error.replaced]
            return _refusal(409, "needs_confirmation", detail, conflicts=error.conflicts, source_terms=replaced)
        case ExportError():
            return _refusal(409, "would_mislead", error, remedies=error.remedies)
        case DeprecatedCodeError():
            return _refusal(422, "deprecated", error, replacements=error.replacements)
        case CatalogError() | JobError():
            return _refusal(422, "refused", error)
        case RequestDataTooBig():
            return _refusal(413, "too_large", "The request is too large. Send fewer rows at a time.")
        case SuspiciousOperation():
            return _refusal(400, "parse_error", "The request has too many parts, or cannot be read.")
        case exceptions.ValidationError():
            problems = dict(list(_problems(error.detail))[:PROBLEMS_SHOWN])
            detail = " ".join(f"{place}: {problem}" for place, problem in problems.items())
            return _refusal(400, "invalid", detail, problems=problems)
        case Http404():
            error = exceptions.NotFound()
        case PermissionDenied():
            error = exceptions.PermissionDenied(*error.args)
    if response := exception_handler(error, context):
        response.data["code"] = response.data["detail"].code
    return response


def _refusal(status: int, code: str, detail: object, **more: object) -> Response:
    return Response({"code": code, "detail": str(detail), **more}, status)


def _problems(detail: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _problems(inner, path if name == "non_field_errors" else (*path, str(name)[:60]))
    elif isinstance(detail, list):
        for place, inner in enumerate(detail):
            yield from _problems(inner, path if isinstance(inner, str) else (*path, str(place)))
    else:
        yield ".".join(path) or "request", detail[:300]
