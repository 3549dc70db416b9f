"""The progress report."""

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from catalogs.views.responses import streamed
from mapping_workbench.accounts.gate import allow
from mapping_workbench.accounts.models import Role
from review.api.access import Call, Endpoint
from review.api.lists import answers, check_query, downloads, parameters
from review.forms.progress import ReportExportForm
from review.forms.reviewing import SiteForm
from review.progress.counting import PANELS_SHOWN, RECENT_DAYS, TARGET_PERCENT
from review.progress.report import ProgressReport, report_download


class CoverageSerializer(serializers.Serializer):
    rows = serializers.IntegerField()
    done_rows = serializers.IntegerField(help_text="Mapped or excluded.")
    results = serializers.IntegerField(help_text="The rows' result counts, without those of orders.")
    done_results = serializers.IntegerField()


class SiteStandingSerializer(serializers.Serializer):
    excluded = serializers.IntegerField()
    awaiting_approval = serializers.IntegerField()
    suspect = serializers.IntegerField()
    with_the_lab = serializers.IntegerField()
    rows_to_target = serializers.IntegerField(
        help_text=f"The fewest that bring each site to {TARGET_PERCENT}% of results. Also 0 if it has no result counts."
    )


class SiteLineSerializer(serializers.Serializer):
    site = serializers.CharField()
    coverage = CoverageSerializer()
    standing = SiteStandingSerializer()


class PanelLineSerializer(serializers.Serializer):
    site = serializers.CharField()
    panel = serializers.CharField()
    coverage = CoverageSerializer()


class WorkSerializer(serializers.Serializer):
    mappings = serializers.IntegerField(help_text="Today's mappings that this person made. The next four add up to it.")
    reviewed = serializers.IntegerField()
    in_bulk = serializers.IntegerField()
    imported = serializers.IntegerField()
    since_approved = serializers.IntegerField()
    recent = serializers.IntegerField(help_text=f"Decided in the last {RECENT_DAYS} days.")
    results = serializers.IntegerField()
    approvals = serializers.IntegerField(help_text="Of other people's mappings.")


class PersonLineSerializer(serializers.Serializer):
    person = serializers.CharField(source="person.username")
    work = WorkSerializer()


class ProgressReportSerializer(serializers.Serializer):
    counted_at = serializers.DateTimeField(allow_null=True, help_text="When the oldest figure was counted.")
    uncounted = serializers.ListField(child=serializers.CharField(), help_text="Sites that no figure includes yet.")
    coverage = CoverageSerializer()
    standing = SiteStandingSerializer()
    sites = SiteLineSerializer(many=True)
    panel_count = serializers.IntegerField()
    leading_panels = PanelLineSerializer(many=True, help_text=f"The {PANELS_SHOWN} with the most results still open.")
    people = PersonLineSerializer(many=True)


@allow(Role.VIEWER)
class ProgressFigures(Endpoint):
    @extend_schema(
        operation_id="get_progress", parameters=parameters(SiteForm), responses=answers(ProgressReportSerializer)
    )
    def get(self, request: Call) -> Response:
        """Progress by site, panel and person."""
        check_query(request, form := SiteForm(request.GET))
        return Response(ProgressReportSerializer(ProgressReport(form.cleaned_data["site"])).data)


@allow(Role.VIEWER)
class ReportExport(Endpoint):
    heavy_method = "GET"

    @downloads("export_progress", ReportExportForm, formats=["csv", "xlsx"])
    def get(self, request: Call) -> HttpResponseBase:
        """One of the report's tables, whole: by site, unless `by` says otherwise."""
        check_query(request, form := ReportExportForm(request.GET))
        return streamed(report_download(form.cleaned_data["site"], form.cleaned_data["by"], form.choices().format))
