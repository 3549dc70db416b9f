"""Hooks that shape the OpenAPI schema."""

from typing import Any

PREFIX = "/api/v1/"


def only_the_api(endpoints: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    # Django takes the `$` of a FHIR operation for part of a regular expression, and drops it from the path.
    return [(path.replace("/translate", "/$translate"), *rest) for path, *rest in endpoints if path.startswith(PREFIX)]


def with_summaries(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """The first sentence of each endpoint's docstring heads it on the reference page."""
    for operations in result["paths"].values():
        for operation in operations.values():
            summary, _stop, operation["description"] = operation["description"].partition(". ")
            operation["summary"] = summary.removesuffix(".")
    return result
