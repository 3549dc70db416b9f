"""Erasing an upload."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from catalogs.mappings.erasure import ERASABLE, erase_upload, releases_since, terms_to_erase, uploads_sharing_rows
from catalogs.models import MappingRelease, Upload
from catalogs.views.responses import refusal_shown
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role


class ErasureForm(forms.Form):
    releases = forms.ModelMultipleChoiceField(MappingRelease.objects.all(), required=False)
    understood = forms.BooleanField(label="I understand that this cannot be undone")


@allow(Role.ADMIN)
def erase(request: SignedInRequest, pk: int) -> HttpResponse:
    upload = get_object_or_404(Upload, pk=pk)
    if upload.state not in ERASABLE:
        return redirect(upload)
    form = ErasureForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusal_shown(request):
            erase_upload(user=request.user, upload=upload, releases=form.cleaned_data["releases"])
        return redirect(upload)
    terms = terms_to_erase(upload)
    context = {
        "upload": upload,
        "form": form,
        "erased": terms.count(),
        "mapped": terms.filter(mapping__isnull=False).count(),
        "sharing": uploads_sharing_rows(upload),
        "releases": releases_since(upload),
    }
    return render(request, "catalogs/upload_erase.html", context)
