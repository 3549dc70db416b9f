from django.conf import settings
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from mapping_workbench.accounts.gate import public
from mapping_workbench.jobs.models import Worker


@public
@require_safe
def health(request: HttpRequest) -> JsonResponse:
    """Healthy while the database answers: review goes on without workers, so they are only reported."""
    try:
        unserved = Worker.unserved_queues()
    except DatabaseError:
        return JsonResponse({"database": False}, status=503)
    return JsonResponse({"database": True, "queues_without_worker": unserved})


def installation(request: HttpRequest) -> dict[str, bool]:
    return {"demo": settings.DEMO}
