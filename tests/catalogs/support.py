"""Small files, and short ways to do what a person does."""

import csv
import io
from contextlib import contextmanager

import xlsxwriter
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.urls import reverse

from catalogs.exports.formats import export
from catalogs.exports.selection import select_mappings
from catalogs.importing.uploads import import_file
from catalogs.mappings.deciding import Choice, set_mappings
from catalogs.mappings.targets import Target
from catalogs.models import SourceTerm

GLUCOSE, MOLAR_GLUCOSE, SODIUM, CREATININE = "2345-7", "14749-6", "2951-2", "2160-0"
DEPRECATED, COPYRIGHTED, UNKNOWN = "99990-4", "99991-2", "99992-0"  # made up, with right check digits
# In Athena's layout, with made-up ids.
CONCEPTS = "".join(
    "\t".join(cells) + "\n"
    for cells in [
        ("concept_id", "concept_name", "vocabulary_id", "standard_concept", "concept_code", "invalid_reason"),
        ("11", '"Sugar, 5" strip', "LOINC", "S", GLUCOSE, ""),
        ("12", "None", "LOINC", "S", MOLAR_GLUCOSE, ""),
        ("13", "NA", "LOINC", "S", SODIUM, ""),
        ("14", "Retired", "LOINC", "", CREATININE, "D"),
        ("15", "A part", "LOINC", "", "LP14635-4", ""),
        ("16", "Not LOINC", "Other", "S", GLUCOSE, ""),
    ]
)


def workbook(**sheets):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"strings_to_formulas": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return output.getvalue()


def upload(user, text, site="north", **options):
    return import_file(user=user, name="tests.csv", content=text.encode(), site=site, **options)


def term(name, **filters):
    return SourceTerm.objects.get(term=name, **filters)


def decide(user, names, code, bulk=False, **details):
    rows = SourceTerm.objects.filter(term__in=names.split())
    choices = [Choice(row.pk, row.version, Target(code, **details)) for row in rows]
    return set_mappings(user=user, choices=choices, bulk=bulk).action


def catalog():
    """Each visible term's code, or None while it is open."""
    return dict(SourceTerm.objects.values_list("term", "mapping__code"))


def downloaded(response):
    assert response.streaming
    return list(csv.DictReader(io.StringIO(b"".join(response.streaming_content).decode("utf-8-sig"), newline="")))


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def send(client, content):
    content = content.encode() if isinstance(content, str) else content
    return client.post(reverse("catalogs:upload_new"), {"file": SimpleUploadedFile("tests.csv", content)}, follow=True)


def answer(client, page, press="import", **changes):
    """Submit the preview as it stands, with these changes."""
    preview = page.context["preview"]
    shown = {column.field.name: column.field.value() for column in preview.columns}
    data = shown | {"header_key": preview.header_key, "site": "north", press: ""} | changes
    return client.post(page.request["PATH_INFO"], data, follow=True)


def exported(choices):
    return b"".join(export(select_mappings(SourceTerm.objects.all()), choices).chunks)


@contextmanager
def rolled_back():
    """For one of a test's many examples, or for a workbench that the test then leaves."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
