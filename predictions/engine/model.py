"""What training on a user's history produces, and its file."""

import json
from dataclasses import dataclass, field
from typing import IO, NamedTuple, Self

import numpy as np

from catalogs.loinc.arrays import (
    Array,
    ArrayFileError,
    load_arrays,
    nest,
    nested,
    pack_texts,
    save_arrays,
    unpack_texts,
)
from predictions.engine import ranker
from predictions.engine.calibration import SHIPPED_WEIGHTS
from predictions.engine.lanes import NEVER, VOTERS, Policy
from predictions.engine.published.ensemble import Ensemble

VERSION = f"model 1, {ranker.VERSION}"
DEFAULT_TARGET = 0.99


class Report(NamedTuple):
    """How the model did on the held-out part of its history."""

    examples: int = 0
    held_out: int = 0
    held_out_right: int = 0
    ready: int = 0
    ready_right: int = 0
    precision_low: float = 0.0
    precision_high: float = 1.0
    threshold: float = NEVER
    target_precision: float = DEFAULT_TARGET
    voters: list[str] = VOTERS
    error_rate: float = 0.05  # the estimated share of wrong mappings in the history
    note: str = "No model has been trained on your mappings yet, so the ready lane is empty."


@dataclass(frozen=True)
class Model:
    report: Report = field(default_factory=Report)
    ensemble: Ensemble | None = None
    adapted: ranker.Ranker | None = None  # the ranker after learning the conventions of `sites`
    sites: tuple[str, ...] = ()  # those with enough history to learn from and to measure on
    calibration: Array = field(default_factory=SHIPPED_WEIGHTS.copy)
    held_out: dict[int, str] = field(default_factory=dict)  # the suggestion for each held-out row, by its hash

    @classmethod
    def untrained(cls) -> Self:
        return cls()

    @property
    def policy(self) -> Policy:
        return Policy(self.report.voters, self.report.threshold, self.report.target_precision)

    def save(self, file: IO[bytes]) -> None:
        arrays = {
            "report": np.array(json.dumps(self.report._asdict())),
            "sites": pack_texts(self.sites),
            "calibration": self.calibration,
            "held_out.rows": np.array(list(self.held_out), np.uint64),
            "held_out.suggestions": pack_texts(list(self.held_out.values())),
            **nest("ensemble", self.ensemble.to_arrays() if self.ensemble else {}),
            **nest("adapted", self.adapted.to_arrays() if self.adapted else {}),
        }
        save_arrays(file, arrays, VERSION)

    @classmethod
    def load(cls, file: IO[bytes]) -> Self:
        arrays = load_arrays(file, VERSION)
        ensemble, adapted = nested("ensemble", arrays), nested("adapted", arrays)
        try:
            return cls(
                Report(**json.loads(str(arrays["report"]))),
                Ensemble.from_arrays(ensemble) if ensemble else None,
                ranker.Ranker.from_arrays(adapted) if adapted else None,
                tuple(unpack_texts(arrays["sites"])),
                arrays["calibration"],
                dict(zip(arrays["held_out.rows"].tolist(), unpack_texts(arrays["held_out.suggestions"]), strict=True)),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ArrayFileError("The file is not a whole model.") from error
