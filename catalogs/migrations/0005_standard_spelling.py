"""Respell stored sites and source terms as files are now read: `NULL` is blank, and every space is a plain one."""

import hashlib
from typing import Any

from django.db import migrations
from django.db.models import F

from catalogs.files.cells import standard_cell, standard_code, standard_text

TEXTS = ("code", "term", "unit", "panel", "specimen")


def respell(apps: Any, schema_editor: Any) -> None:
    sites, terms = apps.get_model("catalogs", "Site").objects, apps.get_model("catalogs", "SourceTerm")._base_manager
    renamed = set()
    for site in sites.order_by("pk"):
        if (name := standard_text(site.name)) and not sites.filter(name=name).exists():
            sites.filter(pk=site.pk).update(name=name)
            renamed.add(site.pk)

    outdated, lacking_codes = [], []
    for pk, site, *texts in terms.order_by("pk").values_list("pk", "site", *TEXTS).iterator(10_000):
        if site in renamed or texts != _standard(texts):
            outdated.append(pk)
        if texts[0] and not standard_code(texts[0]):
            lacking_codes.append(pk)
    for pk in outdated:
        _respell_term(terms, terms.select_related("site").get(pk=pk))

    through_na = terms.filter(code="NA")  # which R writes for a blank
    through_na.exclude(predecessor=None).exclude(term__iexact=F("predecessor__term")).update(predecessor=None)
    has_heirs = through_na.filter(mapping__inherited_from__isnull=False).exists()
    for start in range(0, len(lacking_codes), 500):
        batch = terms.filter(pk__in=lacking_codes[start : start + 500])
        batch.exclude(predecessor=None).update(predecessor=None)
        has_heirs |= batch.filter(mapping__inherited_from__isnull=False).exists()
    if has_heirs:  # reopening a row is more than a migration can do: the queue, the tallies and the audit must follow
        apps.get_model("jobs", "Job").objects.create(
            kind="catalogs.reopen_false_heirs", title="Reopening wrongly inherited mappings", queue="predict"
        )


def _standard(texts: list[str]) -> list[str]:
    code, term, *rest = map(standard_cell, TEXTS, texts)
    return [code, term or texts[1], *rest]


def _respell_term(terms: Any, term: Any) -> None:
    """Where two terms now read alike, both stay. The standard spelling goes to the one whose mapping matters."""
    own = [getattr(term, name) for name in TEXTS]
    standard = _standard(own)
    twin = terms.filter(identity=_identity(term.site.name, standard)).exclude(pk=term.pk).first()
    if not twin:
        _spell(terms, term, standard)
    elif _standing(term) > _standing(twin):
        terms.filter(pk=term.pk).update(identity="")  # out of the way, since identities are unique
        _spell(terms, twin, own)
        _spell(terms, term, standard)
    else:
        _spell(terms, term, own)  # its site may have been renamed


def _standing(term: Any) -> tuple[bool, bool]:
    return term.is_visible, term.mapping_id is not None


def _spell(terms: Any, term: Any, texts: list[str]) -> None:
    derived = {"identity": _identity(term.site.name, texts), "search_text": " ".join(texts).casefold()}
    terms.filter(pk=term.pk).update(**dict(zip(TEXTS, texts, strict=True)), **derived)


def _identity(site: str, texts: list[str]) -> str:
    return hashlib.blake2b("\0".join([site, *texts]).encode(), digest_size=16).hexdigest()


class Migration(migrations.Migration):
    dependencies = [("catalogs", "0004_read_upload_row_values"), ("jobs", "0001_initial")]
    operations = [migrations.RunPython(respell, migrations.RunPython.noop)]
