"""What training on a user's history produces, and its file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from typing import IO, NamedTuple, Self

import numpy as np

from catalogs.loinc.arrays import ArrayFileError, load_arrays, nest, nested, pack_texts, save_arrays, unpack_texts
from predictions.engine import ranker
from predictions.engine.lanes import NEVER, VOTERS
from predictions.engine.studies import Studies
from predictions.engine.tuning import Tuning

# What they compute shaped a model's arrays, and may change between their releases: such a model is trained again.
LIBRARIES = ("numpy", "scipy", "scikit-learn", "rapidfuzz")
VERSION = ", ".join(["model 3", ranker.VERSION, *(f"{name} {metadata.version(name)}" for name in LIBRARIES)])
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
    target_precision: float = DEFAULT_TARGET
    groups: int = 1  # of sites that are mapped alike
    threshold: float = NEVER  # this and the voters are those of the group with the most rows ready
    voters: list[str] = VOTERS
    curve: Sequence[Sequence[float]] = ()  # at each threshold: it, the share of rows ready, and their precision
    reliability: Sequence[Sequence[float]] = ()  # in each tenth of confidence: its mean, the share right, the rows
    confusions: Sequence[tuple[str, str, int]] = ()  # the commonest: the label, the suggestion, the rows
    note: str = "No model has been trained on your mappings yet, so the ready lane is empty."


@dataclass(frozen=True)
class Model:
    report: Report = field(default_factory=Report)
    studies: Studies | None = None
    tunings: tuple[Tuning, ...] = ()
    held_out: dict[int, str] = field(default_factory=dict)  # the suggestion for each held-out row, by its hash

    def tuning_for(self, sites: Sequence[str]) -> Tuning:
        """For a group as it is today, largest site first. Sites may have joined or left it since the training."""
        tuning = next((tuning for site in sites for tuning in self.tunings if site in tuning.sites), Tuning())
        # The lane was proved mostly by the largest site, and does not go with one that has left it.
        return tuning if tuning.sites and tuning.sites[0] in sites else tuning._replace(proven=())

    def save(self, file: IO[bytes]) -> None:
        arrays = {
            "report": np.array(json.dumps(self.report._asdict())),
            "held_out.rows": np.array(list(self.held_out), np.uint64),
            "held_out.suggestions": pack_texts(list(self.held_out.values())),
            **nest("studies", self.studies.to_arrays() if self.studies else {}),
            "tunings": np.array(len(self.tunings)),
        }
        for number, tuning in enumerate(self.tunings):
            arrays |= nest(f"tuning{number}", tuning.to_arrays())
        save_arrays(file, arrays, VERSION)

    @classmethod
    def load(cls, file: IO[bytes]) -> Self:
        arrays = load_arrays(file, VERSION)
        studies = nested("studies", arrays)
        try:
            return cls(
                Report(**json.loads(str(arrays["report"]))),
                Studies.from_arrays(studies) if studies else None,
                tuple(Tuning.from_arrays(nested(f"tuning{number}", arrays)) for number in range(arrays["tunings"])),
                dict(zip(arrays["held_out.rows"].tolist(), unpack_texts(arrays["held_out.suggestions"]), strict=True)),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ArrayFileError("The file is not a whole model.") from error
