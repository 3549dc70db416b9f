"""Whatever people do, in whatever order, the catalogs stay as the plain model says."""

from contextlib import ExitStack

import pytest
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from catalogs.errors import CatalogError, ConflictError
from catalogs.mappings.deciding import approve_mappings
from catalogs.mappings.suspicion import Doubt, set_suspicions
from catalogs.mappings.undo import undo_action
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import SourceTerm
from catalogs.tallies import site_progress, update_tallies
from catalogs.targets import Target
from mapping_workbench.accounts.models import User
from predictions.engine.records import Candidate, Lane, Prediction, Reason
from predictions.models import QueuedRow
from predictions.services.storing import store_predictions
from review.services.acceptance import accept_ready
from review.services.decisions import Seen, decide
from tests.catalogs.conftest import loinc, release_zip  # noqa: F401
from tests.catalogs.support import CREATININE, GLUCOSE, MOLAR_GLUCOSE, SODIUM, rolled_back, upload
from tests.rules.model import RefusedError, Workbench

CODES = {"Glucose": GLUCOSE, "Sodium": SODIUM, "Creatinine": CREATININE}  # as files and suggestions have them

people = st.sampled_from(["qa", "admin"])
files = st.dictionaries(st.sampled_from(list(CODES)), st.booleans(), min_size=1)  # whether each row has its code
known_row = st.runner().flatmap(lambda machine: st.sampled_from(sorted(machine.first_seen)))
known_rows = st.sets(known_row, min_size=1, max_size=2)


def person(name):
    return User.objects.get(username=name)


def stored(row):
    return SourceTerm.with_hidden.get(term=row)


class AnyOrder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.model, self.transaction = Workbench(), ExitStack()
        self.transaction.enter_context(rolled_back())
        self.actions, self.uploads = [], []  # each beside the model's
        self.first_seen = {}  # each row as a page that was never reloaded shows it

    def teardown(self):
        self.transaction.close()

    def both(self, modelled, real):
        """Do a deed in the model and in the product. Either both refuse it or neither does."""
        try:
            expected = modelled()
        except RefusedError:
            with pytest.raises(CatalogError):
                real()
            return
        action = real()
        assert (action is None) == (expected is None)
        if action:
            self.actions.append((expected, action))

    def as_now(self, row):
        return self.first_seen[row]._replace(version=stored(row).version)

    def standing_actions(self):
        return [(modelled, action) for modelled, action in self.actions if not modelled.is_undone]

    def standing_uploads(self):
        return [(modelled, imported) for modelled, imported in self.uploads if modelled.stands]

    @initialize(user=people, file=files)
    def first_upload(self, user, file):
        self.upload(user, file)

    # With many at once, a row would seldom lose its last one.
    @precondition(lambda self: len(self.standing_uploads()) < 2)
    @rule(user=people, file=files)
    def upload(self, user, file):
        codes = {row: CODES[row] if has_code else "" for row, has_code in file.items()}
        text = "term,loinc\n" + "".join(f"{row},{code}\n" for row, code in codes.items())
        imported = upload(person(user), text, use_codes=any(file.values()))
        self.both(lambda: self.model.upload(user, codes), imported.actions.first)
        self.uploads.append((self.model.uploads[-1], imported))
        for row in sorted(file.keys() - self.first_seen.keys()):
            term, code = stored(row), CODES[row]
            ready = Prediction(code, 0.999, Lane.READY, Reason.UNANIMOUS, "", (Candidate(code, 0.999),), {})
            store_predictions(
                term_ids=[term.pk], predictions=[ready], group_keys=[row], version=None, history_at=timezone.now()
            )
            self.first_seen[row] = Seen(term.pk, term.version, term.predictions.get().pk)

    @rule(user=people, rows=known_rows, code=st.sampled_from([GLUCOSE, MOLAR_GLUCOSE]))
    def decide(self, user, rows, code):
        seen = [self.as_now(row) for row in sorted(rows)]
        self.both(
            lambda: self.model.decide(user, rows, code),
            lambda: decide(user=person(user), rows=seen, target=Target(code), confirmed=True).action,
        )
        with pytest.raises(ConflictError):  # a colleague, whose page is now stale
            decide(user=person("qa"), rows=seen, target=Target(SODIUM), confirmed=True)

    @rule(user=people)
    def accept_in_bulk(self, user):
        """With today's versions and the first suggestions, as a careless script would."""
        seen = [self.as_now(row) for row in self.first_seen]
        self.both(lambda: self.model.accept(user, CODES), lambda: accept_ready(user=person(user), rows=seen).action)

    @rule(user=people, row=known_row, is_doubted=st.booleans())
    def audit_and_approve(self, user, row, is_doubted):
        self.audit(row, is_doubted)
        versions = {stored(row).pk: stored(row).version}
        self.both(
            lambda: self.model.approve(user, row), lambda: approve_mappings(user=person(user), versions=versions).action
        )

    def audit(self, row, is_doubted):
        if mapping := self.model.mappings.get(row):
            mapping.is_doubted = is_doubted
            set_suspicions({stored(row).mapping_id: Doubt(True, "A check conflicts.") if is_doubted else None})

    @precondition(lambda self: self.standing_actions())
    @rule(data=st.data())
    def undo_twice(self, data):
        modelled, action = data.draw(st.sampled_from(self.standing_actions()))

        def undo():
            undo_action(user=person("admin"), action=action)

        for _ in range(2):
            self.both(lambda: self.model.undo(modelled), undo)

    @precondition(lambda self: self.standing_uploads())
    @rule(data=st.data(), with_decided=st.booleans())
    def withdraw_twice(self, data, with_decided):
        modelled, imported = data.draw(st.sampled_from(self.standing_uploads()))
        for _ in range(2):
            self.both(
                lambda: self.model.withdraw(modelled, with_decided),
                lambda: withdraw_upload(user=person("admin"), upload=imported, with_decided=with_decided),
            )

    @invariant()
    def the_rows_are_as_modelled(self):
        fields = ("code", "trust", "decided_by__username", "approved_by__username", "suspicion__is_grave")
        found = SourceTerm.objects.values_list("term", *(f"mapping__{field}" for field in fields))
        expected = {row: (None,) * len(fields) for row in self.model.visible}
        for row in self.model.visible - self.model.open_rows():
            now = self.model.mappings[row]
            expected[row] = (now.code, now.trust, now.author, now.approver, now.is_doubted or None)
        assert {row: tuple(state) for row, *state in found} == expected

    @invariant()
    def the_queue_and_the_progress_follow(self):
        assert set(QueuedRow.objects.values_list("source_term__term", flat=True)) == self.model.open_rows()
        update_tallies()
        (progress,) = site_progress()
        assert (progress.rows, progress.open_rows) == (len(self.model.visible), len(self.model.open_rows()))

    @invariant()
    def the_history_leads_to_each_mapping(self):
        for term in SourceTerm.with_hidden.all():
            lines = list(term.changes.order_by("pk").values_list("before", "after"))
            assert [*(before for before, _ in lines), term.mapping_id] == [None, *(after for _, after in lines)]


def test_the_catalogs_follow_the_rules(loinc, qa, admin):  # noqa: F811
    run_state_machine_as_test(AnyOrder, settings=settings(max_examples=15, stateful_step_count=40))
