"""What training on a user's history produces, and its file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from typing import IO, NamedTuple, Self

import numpy as np

from mapping_workbench.common.arrays import (
    ArrayFileError,
    load_arrays,
    nest,
    nested,
    pack_texts,
    save_arrays,
    unpack_texts,
)
from predictions.engine.lanes.group_model import GroupModel
from predictions.engine.lanes.ready_rule import NEVER
from predictions.engine.papers.va.features import ConceptLookup
from predictions.engine.papers.voters import PaperVoters
from predictions.engine.ranking import ranker
from predictions.engine.records import VOTERS

# What they compute shaped a model's arrays, and may change between their releases: such a model is trained again.
LIBRARIES = ("numpy", "scipy", "scikit-learn", "rapidfuzz")
VERSION = ", ".join(["model 4", ranker.VERSION, *(f"{name} {metadata.version(name)}" for name in LIBRARIES)])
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
    paper_voters: PaperVoters | None = None
    group_models: tuple[GroupModel, ...] = ()
    held_out: dict[int, str] = field(default_factory=dict)  # the suggestion for each held-out row, by its hash

    def for_group(self, sites: Sequence[str]) -> GroupModel:
        """For a group as it is today, largest site first. Sites may have joined or left it since the training."""
        group_model = next(
            (group_model for site in sites for group_model in self.group_models if site in group_model.sites),
            GroupModel(),
        )
        # The lane was proved mostly by the largest site, and does not go with one that has left it.
        return group_model if group_model.sites and group_model.sites[0] in sites else group_model._replace(proven=())

    def save(self, file: IO[bytes]) -> None:
        arrays = {
            "report": np.array(json.dumps(self.report._asdict())),
            "held_out.rows": np.array(list(self.held_out), np.uint64),
            "held_out.suggestions": pack_texts(list(self.held_out.values())),
            **nest("paper_voters", self.paper_voters.to_arrays() if self.paper_voters else {}),
            "group_models": np.array(len(self.group_models)),
        }
        for number, group_model in enumerate(self.group_models):
            arrays |= nest(f"group_model{number}", group_model.to_arrays())
        save_arrays(file, arrays, VERSION)

    @classmethod
    def load(cls, file: IO[bytes], concepts_of: ConceptLookup | None = None) -> Self:
        arrays = load_arrays(file, VERSION)
        paper_voters = nested("paper_voters", arrays)
        try:
            return cls(
                Report(**json.loads(str(arrays["report"]))),
                PaperVoters.from_arrays(paper_voters, concepts_of) if paper_voters else None,
                tuple(
                    GroupModel.from_arrays(nested(f"group_model{number}", arrays))
                    for number in range(arrays["group_models"])
                ),
                dict(zip(arrays["held_out.rows"].tolist(), unpack_texts(arrays["held_out.suggestions"]), strict=True)),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ArrayFileError("The file is not a whole model.") from error
