"""Splitting a history so that each part can stand in for new rows."""

import hashlib
from collections.abc import Iterator

import numpy as np

from mapping_workbench.common.arrays import Array
from predictions.engine.catalog import Catalog
from predictions.engine.parallel import in_batches
from predictions.engine.precedent.history import History
from predictions.engine.precedent.memory import Memory
from predictions.engine.ranking.features import Evidence, gather
from predictions.engine.ranking.ranker import Ranker, inputs_of, shortlist
from predictions.engine.reading.everyday_names import EverydayNames
from predictions.engine.reading.rows import Reading

FOLDS = 5
HELD_OUT = 0  # the fold that nothing is fitted on before it is scored
WHOLE_NAMES, WHOLE_CODES = 0.15, 0.15


def fingerprint(*parts: str) -> int:
    """The same number for the same text, in every process and version."""
    return int.from_bytes(hashlib.blake2b("\x1f".join(parts).encode(errors="replace"), digest_size=8).digest())


def lot(*parts: str) -> float:
    return fingerprint(*parts) / 2**64


def fold_of(reading: Reading) -> int:
    """Most rows go singly, as known tests come under new panels. Some names and codes go whole, as new tests do."""
    row, name = reading.row, reading.term.key
    if lot("name", row.site, name) < WHOLE_NAMES:
        return fingerprint(row.site, name) % FOLDS
    if row.code and lot("code", row.site, row.code) < WHOLE_CODES:
        return fingerprint(row.site, row.code) % FOLDS
    return fingerprint(row.site, name, reading.unit_key, reading.panel.key, reading.specimen.key) % FOLDS


def repeats(history: History) -> Array:
    """For each mapping, how many the same test has."""
    _, test, counts = np.unique(history.encoded.key("test"), return_inverse=True, return_counts=True)
    return np.asarray(counts[test])


def evidence_for(
    catalog: Catalog,
    asked: History,
    known: History | None,
    everyday: EverydayNames | None = None,
    shortlisted_by: Ranker | None = None,
    *,
    withhold: bool = False,
) -> Iterator[Evidence]:
    """For mappings treated as new rows, from another part of the history, a batch at a time.

    `withhold` keeps each one's own analyte from its candidates.
    """
    memory = Memory.of(catalog, known)

    def of_batch(part: slice) -> Evidence:
        readings, withheld = asked.readings[part].tolist(), asked.labels[part] if withhold else None
        evidence = gather(catalog, readings, memory, asked.encoded.take(part), everyday=everyday, withheld=withheld)
        if not shortlisted_by:
            return evidence
        return shortlist(shortlisted_by.weights, inputs_of(catalog), evidence, asked.labels[part])

    return in_batches(of_batch, len(asked.labels))
