from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh
from rest_framework.generics import RetrieveAPIView
from rest_framework.serializers import ModelSerializer

from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role
from mapping_workbench.jobs import services
from mapping_workbench.jobs.models import ROUTINE, Job, Worker

PAGE_SIZE = 50


@allow(Role.VIEWER)
@require_safe
def job_list(request: SignedInRequest) -> HttpResponse:
    jobs = Job.objects.filter(parent=None).exclude(ROUTINE).select_related("created_by")
    page = Paginator(jobs, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "jobs/list.html", {"page": page, "unserved_queues": Worker.unserved_queues()})


@allow(Role.VIEWER)
@require_safe
def progress(request: SignedInRequest, pk: int) -> HttpResponse:
    """What a progress bar polls. When the job ends, the page around it reloads to show the result."""
    job = get_object_or_404(Job, pk=pk)
    if request.htmx and not job.is_active:
        return HttpResponseClientRefresh()
    return render(request, "jobs/_progress.html", {"job": job})


@allow(Role.TERMINOLOGIST)
@require_POST
def retry(request: SignedInRequest, pk: int) -> HttpResponse:
    services.retry(user=request.user, job=get_object_or_404(Job, pk=pk, parent=None))
    return HttpResponseClientRefresh() if request.htmx else redirect("jobs:list")


class JobSerializer(ModelSerializer):
    class Meta:
        model = Job
        fields = ["id", "kind", "title", "state", "stage", "done", "total", "message", "created_at", "finished_at"]


@allow(Role.VIEWER)
class JobStatus(RetrieveAPIView):
    queryset = Job.objects.all()
    serializer_class = JobSerializer
