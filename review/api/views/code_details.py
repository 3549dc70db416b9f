"""A LOINC term's details. They are too long, and too costly to count, for each line of a list."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from catalogs.mappings.code_details import code_details
from catalogs.models import LoincTerm
from mapping_workbench.accounts.gate import allow
from mapping_workbench.accounts.models import Role
from review.api.access import Call, Endpoint
from review.api.lists import answers


class AnswerListSerializer(serializers.Serializer):
    id = serializers.CharField()
    name = serializers.CharField()
    link_type = serializers.CharField(help_text="`EXAMPLE`, `PREFERRED` or `NORMATIVE`.")
    panel = serializers.CharField(help_text="The panel within which the list applies. Empty for the term's own list.")
    answers = serializers.ListField(child=serializers.CharField())


class ParentPanelSerializer(serializers.Serializer):
    loinc = serializers.CharField()
    loinc_name = serializers.CharField()


class UseSerializer(serializers.Serializer):
    site = serializers.CharField()
    rows = serializers.IntegerField()
    term = serializers.CharField(help_text="The site's commonest name for the test.")


class LoincDetailsSerializer(serializers.Serializer):
    loinc = serializers.CharField()
    loinc_name = serializers.CharField()
    example_units = serializers.CharField()
    description = serializers.CharField()
    synonyms = serializers.ListField(child=serializers.CharField())
    copyright_notice = serializers.CharField()
    answer_lists = AnswerListSerializer(many=True)
    parent_panels = ParentPanelSerializer(many=True)
    is_complete = serializers.BooleanField(help_text="False while the five fields above are still being read.")
    used_at = UseSerializer(many=True)
    loinc_org_url = serializers.URLField()


@allow(Role.VIEWER)
class LoincDetails(Endpoint):
    @extend_schema(operation_id="get_loinc_details", responses=answers(LoincDetailsSerializer))
    def get(self, request: Call, code: str) -> Response:
        """A term's description, synonyms, answer lists and parent panels, and the sites that use it."""
        term = get_object_or_404(LoincTerm.objects.current().select_related("release"), code=code)
        names = {"loinc": term.code, "loinc_name": term.long_name, "example_units": term.example_units}
        return Response(LoincDetailsSerializer(names | code_details(term.release.digest, code)._asdict()).data)
