"""Offering a rule after a few like overrides. A job finds the offers, so that pages only read them."""

from django.db import transaction
from django.db.models import F, Q

from catalogs.models import Site
from catalogs.rights import require_edit_right
from catalogs.selectors import current_index
from mapping_workbench.accounts.models import User
from mapping_workbench.jobs.services import enqueue
from predictions.engine.house_rules.rule import Rule
from predictions.models import UnlearnedAction
from review.models import Decision, RuleOffer

FIND_OFFERS = "review.find_rule_offers"
LATEST_DECISIONS = 600
_OVERRIDES = (Decision.Outcome.PICKED, Decision.Outcome.SEARCHED)


def request_offers(site_id: int) -> None:
    enqueue(FIND_OFFERS, subject=f"site:{site_id}", coalesce=True, site_id=site_id)


def request_offers_after_decisions() -> None:
    """At each site where a suggestion was just overridden, or where any decision may have outdated an offer."""
    latest = Decision.objects.filter(
        change__action__in=UnlearnedAction.objects.values("action").union(
            UnlearnedAction.objects.exclude(action__undoes=None).values("action__undoes")
        )
    )
    has_offer = Q(change__source_term__site__in=RuleOffer.objects.waiting().values("site"))
    telling = latest.filter(Q(outcome__in=_OVERRIDES) | has_offer)
    for site_id in telling.values_list("change__source_term__site", flat=True).distinct():
        request_offers(site_id)


def renew_offers() -> None:
    """A new model may have learnt by itself what an offer would have taught it."""
    for site_id in RuleOffer.objects.waiting().values_list("site", flat=True).distinct():
        request_offers(site_id)


def find_offers(site_id: int) -> int:
    """Put today's offers in place of the site's waiting ones, and return how many there are."""
    # Late, so that pages start without the engine.
    from predictions.engine.house_rules.offers import FEWEST_OVERRIDES, DecidedRow, offers
    from predictions.engine.house_rules.reach import CodedRow, Reach
    from predictions.engine.house_rules.rule_book import RuleBook
    from review.house_rules.coded_rows import as_ranked, open_rows_reach

    if not (index := current_index()) or not (site := Site.objects.filter(pk=site_id).first()):
        return 0
    standing = Decision.objects.filter(
        change__source_term__site=site, change__source_term__mapping=F("change__after"), prediction__isnull=False
    )
    fields = ("prediction__group_key", "prediction", "change__source_term", "change__after__code")
    # One test under many panels is one decision.
    tests = {key: rest for key, *rest in standing.order_by("-pk").values_list(*fields)[:LATEST_DECISIONS]}
    codes = {term_id: code for _, term_id, code in tests.values()}
    choices = [DecidedRow(coded, codes[coded.id]) for coded in as_ranked([pk for pk, _, _ in tests.values()])]
    declined = {offer.rule for offer in site.rule_offers.exclude(declined_by=None)}
    decided = Reach(RuleBook(index, []), [CodedRow(coded.id, coded.row, code) for coded, code in choices])
    # Electrophoresis for hemoglobins is no reason to end "Automated count" for the cells of the same class.
    in_force = [stored.rule for stored in site.house_rules.in_force()]
    unchallenged = {rule.topic for rule in in_force if len(decided.swaps(rule)) < FEWEST_OVERRIDES}
    found = offers(open_rows_reach(index, site), choices, declined)
    found = [offer for offer in found if offer.rule.topic not in unchallenged]
    with transaction.atomic():
        if Site.objects.select_for_update(no_key=True).filter(pk=site_id).exists():
            # An offer keeps its id while it lasts, so that a page which shows it can still decline it.
            site.rule_offers.waiting().exclude(pk__in=[_store(site, *offer).pk for offer in found]).delete()
    return len(found)


def _store(site: Site, rule: Rule, overrides: int, exceptions: int) -> RuleOffer:
    counts = {"overrides": overrides, "exceptions": exceptions}
    return RuleOffer.objects.update_or_create(
        defaults=counts, create_defaults=counts, site=site, **RuleOffer.fields_of(rule)
    )[0]


def decline_offer(*, user: User, offer: RuleOffer) -> None:
    """For everyone, and for good. The rule can still be made by hand."""
    require_edit_right(user, [offer.site_id])
    RuleOffer.objects.waiting().filter(pk=offer.pk).update(declined_by=user)


def withdraw_offers(site: Site) -> None:
    """After the site's rules have changed, they may be answered already."""
    if site.rule_offers.waiting().delete()[0]:
        request_offers(site.pk)
