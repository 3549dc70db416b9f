"""Suggestions for rows that are not stored, from an engine that stays ready between calls."""

import threading
from collections.abc import Hashable, Sequence

from django.db.models import Count, Max, Sum

from catalogs.models import Action, Mapping, Trust, Upload
from predictions.engine.records import Prediction, Row
from predictions.engine.suggester import Suggester
from predictions.services.inputs import live_model, read_history, require_index, shipped_ranker

_one_at_a_time = threading.Lock()  # a call uses every core by itself
_ready: dict[Hashable, Suggester] = {}


def suggest_rows(rows: Sequence[Row]) -> list[Prediction]:
    """What these rows would be given if they were uploaded now."""
    with _one_at_a_time:
        index, (version, model) = require_index(), live_model()
        state = (index.digest, version and version.file.name, _history_state())
        if state not in _ready:
            _ready.clear()
            _ready[state] = Suggester(index, read_history(), model, shipped_ranker())
        return _ready[state].suggest(rows)


def _history_state() -> Hashable:
    """Changes whenever the history does: by an action, by an upload's new counts, or by the audit's doubts."""
    # Counts, because ids are not committed in order.
    return (
        *Action.objects.aggregate(Count("pk"), Max("created_at")).values(),
        Upload.objects.filter(state=Upload.State.IMPORTED).count(),
        *Mapping.with_past.filter(trust=Trust.SUSPECT).aggregate(Count("pk"), Sum("pk")).values(),
    )
