"""Loading OMOP's ids for LOINC codes."""

from typing import IO

from django.db import transaction

from catalogs.errors import CatalogError
from catalogs.files.athena import Concept, read_concepts
from catalogs.files.errors import FileError
from catalogs.models import OmopConcept
from mapping_workbench.common.bulk import insert_rows


def load_concepts(file: IO[bytes]) -> int:
    """Replace the concepts with those of Athena's CONCEPT.csv. Returns how many LOINC terms it holds."""
    try:
        concepts = read_concepts(file)
    except FileError as error:
        raise CatalogError(f"{error} Nothing was changed.") from error
    with transaction.atomic():
        OmopConcept.objects.all().delete()
        insert_rows(OmopConcept, Concept._fields, concepts)
    return len(concepts)
