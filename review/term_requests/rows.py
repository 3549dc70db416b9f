"""Which rows may have a request, and which rows a request stands for."""

from django.db.models import F, OuterRef, Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Cast, Coalesce, Concat, Lower
from django.db.models.lookups import In

from catalogs.models import Equivalence, ExclusionReason, Mapping, Site, SourceTerm
from review.models import TermRequest
from review.queue.base import MAX_GROUP

HAS_NO_SUITABLE_CODE = Q(mapping__exclusion_reason=ExclusionReason.NO_SUITABLE_CODE)
LACKS_EXACT_CODE = HAS_NO_SUITABLE_CODE | Q(mapping__equivalence__in=(Equivalence.BROADER, Equivalence.INEXACT))
SAME_TEST = ("site_id", "code", "kind", "unit", "specimen")  # with the name, whatever the panel
# As one text, which no index has. Given the fields, a database may read a site's every row to find its few requests.
_TEST = Concat(
    *(part for field in SAME_TEST for part in (Cast(field, TextField()), Value("\x1f"))),
    Lower("term"),
    output_field=TextField(),
)
_NO_TEST = Value("", TextField())


def request_for(term: SourceTerm) -> TermRequest | None:
    """The row's own, or that of the same test under another panel."""
    return TermRequest.objects.annotate(test=_requested_test()).filter(test=_test_of(term.pk)).first()


def covered_rows(term: SourceTerm) -> QuerySet[SourceTerm]:
    """The row, and the same test under other panels where that has no exact code, or has the row's."""
    covered = LACKS_EXACT_CODE
    if term.mapping and not term.mapping.is_excluded:
        covered |= Q(mapping__code=term.mapping.code, mapping__equivalence=term.mapping.equivalence)
    same = {field: getattr(term, field) for field in SAME_TEST}
    named = SourceTerm.objects.mapped().alias(name=Lower("term")).filter(name=Lower(Value(term.term)))
    ids = [term.pk, *named.filter(covered, **same).by_volume().values_list("pk", flat=True)[: MAX_GROUP - 1]]
    return SourceTerm.objects.filter(pk__in=ids).by_volume()


def unrequested_rows(site: Site | None = None) -> QuerySet[SourceTerm]:
    """Those that have no suitable code and no request, the latest excluded first."""
    requested = TermRequest.objects.annotate(test=Coalesce(_requested_test(), _NO_TEST)).values("test")
    excluded = Mapping.with_past.filter(exclusion_reason=ExclusionReason.NO_SUITABLE_CODE)
    terms = SourceTerm.objects.mapped().filter(~Q(In(_TEST, requested)), mapping__in=excluded.values("pk"))
    if site:  # given the bare column, SQLite reads the whole site instead of the few exclusions
        terms = terms.alias(site_number=F("site_id") + 0).filter(site_number=site.pk)
    return terms.order_by("-mapping_id")


def _requested_test() -> Subquery:
    return _test_of(OuterRef("source_term"))


def _test_of(term_id: int | OuterRef) -> Subquery:
    """Null for a hidden row."""
    return Subquery(SourceTerm.objects.filter(pk=term_id).annotate(test=_TEST).values("test"))
