"""The demo installation: a mapped history, two weeks of review, and a new upload. All through the real services."""

import tempfile
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from django.db import transaction
from django.utils import timezone

from catalogs.models import EXCLUDED, Action, ExclusionReason, Mapping, Site, SourceTerm, Upload
from catalogs.services.mappings import Target, approve_mappings
from catalogs.services.releases import load_release
from catalogs.services.sites import set_second_approval
from catalogs.services.undo import undo_action
from catalogs.services.uploads import import_file
from mapping_workbench.accounts.models import Role, User
from mapping_workbench.jobs.models import Job
from mapping_workbench.jobs.runner import run_queued_jobs
from predictions.engine.records import Lane
from predictions.models import Prediction, PredictionQuerySet
from review.demo.catalog import write_loinc_csv
from review.demo.months import CANCER_CENTER, Months, made_up_months
from review.demo.sites import Line, as_csv
from review.models import Note
from review.services.decisions import Seen, accept_ready, decide
from review.services.notes import add_note

SEED = 1
DAYS = 14
NOTES = (
    (Note.Kind.QUESTION, "Which specimen and method is this? The feed does not say."),
    (Note.Kind.QUESTION, "Is this the unit that the analyser reports?"),
    (Note.Kind.FLAG, "The candidates are close. A second opinion, please."),
    (Note.Kind.COMMENT, "The site's catalogue lists this under more than one name."),
)


class DemoError(Exception):
    """A job of the demo failed."""


@transaction.atomic
def load_demo(say: Callable[[str], None]) -> None:
    """Fill an empty installation. One transaction, so that a start that is cut short leaves no half of a demo."""
    dice = Random(SEED)
    months = made_up_months(dice)
    users = {role: _new_user(role) for role in Role}
    start = timezone.now() - timedelta(days=DAYS)

    say("Loading the demo's catalog and made-up history, and training on it")
    with tempfile.TemporaryDirectory() as folder:
        write_loinc_csv(path := Path(folder, "Demo catalog.csv"))
        load_release(path=path, user=users[Role.ADMIN])
    _upload(users[Role.ADMIN], "old mappings.csv", months.history, labelled=True)
    reviewed = _upload(users[Role.TERMINOLOGIST], "last month's new rows.csv", months.last, labelled=False)
    Upload.objects.update(uploaded_at=start)
    _date_new_actions(start)
    _run_jobs()

    say("Replaying two weeks of review")
    site = Site.objects.get(name=CANCER_CENTER.name)
    set_second_approval(user=users[Role.ADMIN], site=site, required=True)
    _review(users[Role.TERMINOLOGIST], reviewed, months, start, dice)
    waiting = SourceTerm.objects.awaiting_approval().order_by("pk").values_list("pk", "version")
    approve_mappings(user=users[Role.QA], versions=dict(list(waiting)[:-12]))

    say("Suggesting codes for a new upload")
    new = _upload(users[Role.TERMINOLOGIST], "this month's new rows.csv", months.new, labelled=False)
    _run_jobs()
    doubtful = _suggestions(new).filter(lane=Lane.TRIAGE).exclude(suggestion__in=[EXCLUDED, ""])
    for (kind, text), shown in zip(NOTES, dice.sample(list(doubtful), len(NOTES)), strict=True):
        add_note(user=users[Role.TERMINOLOGIST], kind=kind, source_term_ids=[shown.source_term_id], text=text)


def _new_user(role: Role) -> User:
    user = User(username=role.value, role=role)
    user.set_unusable_password()
    user.save()
    return user


def _upload(user: User, name: str, lines: Sequence[Line], *, labelled: bool) -> Upload:
    return import_file(user=user, name=name, content=as_csv(lines, labelled=labelled), use_codes=labelled)


def _run_jobs() -> None:
    for job in run_queued_jobs():
        if job.state == Job.State.FAILED:
            raise DemoError(job.message)


def _suggestions(upload: Upload) -> PredictionQuerySet:
    rows = SourceTerm.objects.open().in_upload(upload)
    return Prediction.objects.current().filter(source_term__in=rows).select_related("source_term__site").order_by("pk")


def _review(user: User, upload: Upload, months: Months, start: datetime, dice: Random) -> None:
    """Decide the upload as someone who knows the right codes: sound ready rows in bulk, and the others singly."""
    right = {(line.site, line.code): line.loinc for line in months.last}
    days: list[list[Prediction]] = [[] for _ in range(DAYS)]
    for shown in _suggestions(upload):
        dice.choices(days, [1 + day % 4 for day in range(DAYS)])[0].append(shown)
    for day, suggestions in enumerate(days, start=1):
        ready = []
        for shown in suggestions:
            term = shown.source_term
            seen, code = Seen(term.pk, term.version, shown.pk), right[term.site.name, term.code]
            if shown.lane == Lane.READY and shown.suggestion == code:
                ready.append(seen)
            else:
                reason = ExclusionReason.NOT_A_TEST if code == EXCLUDED else ""
                decide(user=user, rows=[seen], target=Target(code, exclusion_reason=reason), confirmed=True)
        if ready:
            accept_ready(user=user, rows=ready)
        _date_new_actions(start + timedelta(days=day))
    undo_action(user=user, action=Action.objects.filter(kind=Action.Kind.DECIDE).latest("pk"))


def _date_new_actions(moment: datetime) -> None:
    """The services stamp the present, and the charts need a past."""
    Action.objects.filter(created_at__gt=moment).update(created_at=moment)
    Mapping.with_past.filter(decided_at__gt=moment).update(decided_at=moment)
