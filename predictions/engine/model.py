"""What training on a user's history produces, and its file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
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
from predictions.engine.adaptation import Adaptation
from predictions.engine.calibration import SHIPPED_WEIGHTS
from predictions.engine.lanes import NEVER, VOTERS, Policy
from predictions.engine.studies import Studies

# What they compute shaped a model's arrays, and may change between their releases: such a model is trained again.
LIBRARIES = ("numpy", "scipy", "scikit-learn", "rapidfuzz")
VERSION = ", ".join(["model 2", ranker.VERSION, *(f"{name} {metadata.version(name)}" for name in LIBRARIES)])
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
    curve: Sequence[Sequence[float]] = ()  # at each threshold: it, the share of rows ready, and their precision
    reliability: Sequence[Sequence[float]] = ()  # in each tenth of confidence: its mean, the share right, the rows
    confusions: Sequence[tuple[str, str, int]] = ()  # the commonest: the label, the suggestion, the rows
    note: str = "No model has been trained on your mappings yet, so the ready lane is empty."


@dataclass(frozen=True)
class Model:
    report: Report = field(default_factory=Report)
    studies: Studies | None = None
    adaptation: Adaptation | None = None  # to the conventions of `sites`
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
            **nest("studies", self.studies.to_arrays() if self.studies else {}),
            **nest("adaptation", self.adaptation.to_arrays() if self.adaptation else {}),
        }
        save_arrays(file, arrays, VERSION)

    @classmethod
    def load(cls, file: IO[bytes]) -> Self:
        arrays = load_arrays(file, VERSION)
        studies, adaptation = nested("studies", arrays), nested("adaptation", arrays)
        try:
            return cls(
                Report(**json.loads(str(arrays["report"]))),
                Studies.from_arrays(studies) if studies else None,
                Adaptation.from_arrays(adaptation) if adaptation else None,
                tuple(unpack_texts(arrays["sites"])),
                arrays["calibration"],
                dict(zip(arrays["held_out.rows"].tolist(), unpack_texts(arrays["held_out.suggestions"]), strict=True)),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ArrayFileError("The file is not a whole model.") from error
