"""Small files, and short ways to do what a person does."""

import csv
import io

import xlsxwriter

from catalogs.models import SourceTerm
from catalogs.services.mappings import Choice, set_mappings
from catalogs.services.uploads import import_file
from catalogs.targets import Target

GLUCOSE, MOLAR_GLUCOSE, SODIUM, CREATININE = "2345-7", "14749-6", "2951-2", "2160-0"
DEPRECATED, COPYRIGHTED, UNKNOWN = "99990-4", "99991-2", "99992-0"  # made up, with right check digits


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
