"""The jobs of review. The engine is imported only when one runs."""

from datetime import datetime

from mapping_workbench.common.counting import count_of
from mapping_workbench.common.progress import Progress
from mapping_workbench.jobs.models import WorkerQueue
from mapping_workbench.jobs.plans import Plan
from mapping_workbench.jobs.registry import job_kind
from predictions.schedule import CHANGE_LANES
from predictions.second_opinions.schedule import ASK
from review.audit.schedule import AUDIT, END_AUDIT, FINE_TUNE, JUDGE, LOOK_AGAIN
from review.house_rules.offers import FIND_OFFERS, find_offers
from review.progress.recounting import COUNT_JOB, recount
from review.queue.table import rows_in_wrong_lane
from review.term_requests.matching import MATCH_JOB, match_requests


@job_kind(AUDIT, title="Auditing mappings", queue=WorkerQueue.TRAIN, one_at_a_time=True, any_editor_retries=True)
def audit(progress: Progress) -> Plan:
    from review.audit import auditing

    return auditing.plan_audit()


@job_kind(FINE_TUNE, title="Learning the sites' conventions")
def fine_tune(progress: Progress, *, started: str, fold: int) -> None:
    from review.audit import auditing

    auditing.fine_tune(datetime.fromisoformat(started), fold)


@job_kind(JUDGE, title="Judging the mappings")
def judge(progress: Progress, *, started: str, fold: int, share: int, shares: int) -> None:
    from review.audit import auditing

    auditing.judge_share(datetime.fromisoformat(started), fold, share, shares)


@job_kind(LOOK_AGAIN, title="Looking again at rows that had no suitable code")
def look_again(progress: Progress, *, started: str) -> None:
    from review.audit import auditing

    auditing.look_again(datetime.fromisoformat(started))


@job_kind(END_AUDIT, title="Marking the suspect mappings")
def end_audit(progress: Progress, *, started: str, count: int) -> str:
    from review.audit import auditing

    raised = auditing.end_audit(datetime.fromisoformat(started), count)
    return f"Audited {count_of(count, 'mapping')}, with {count_of(raised, 'finding')}."


@job_kind(CHANGE_LANES, title="Moving rows between the lanes")
def change_lanes(progress: Progress) -> Plan:
    from predictions.predicting.open_rows import plan_predictions

    term_ids = {pk for rows in rows_in_wrong_lane() for pk in rows.values_list("source_term", flat=True)}
    return plan_predictions(term_ids=sorted(term_ids))


@job_kind(MATCH_JOB, title="Looking for requested terms in LOINC", queue=WorkerQueue.TRAIN, one_at_a_time=True)
def match_term_requests(progress: Progress) -> str:
    return f"LOINC may hold {count_of(match_requests(), 'requested term')}."


@job_kind(COUNT_JOB, title="Counting for the progress report", queue=WorkerQueue.TRAIN, one_at_a_time=True)
def count_progress(progress: Progress) -> None:
    recount(progress)


@job_kind(FIND_OFFERS, title="Looking for house rules in the latest decisions")
def find_rule_offers(progress: Progress, *, site_id: int) -> str:
    return f"Found {count_of(find_offers(site_id), 'rule')} to offer."


@job_kind(ASK, title="Asking the language model", queue=WorkerQueue.TRAIN, one_at_a_time=True, runs_apart=True)
def ask_language_model(progress: Progress, *, site_ids: list[int] | None, of_findings: bool) -> str:
    from review.second_opinions.asking import ask

    return ask(progress, site_ids, of_findings=of_findings)
