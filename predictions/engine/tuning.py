"""What training teaches about one group of sites."""

import json
from typing import NamedTuple, Self

import numpy as np

from catalogs.loinc.arrays import Array, Arrays, nest, nested
from predictions.engine.adaptation import Adaptation
from predictions.engine.calibration import SHIPPED_WEIGHTS, calibrated
from predictions.engine.lanes import ABSTAINS, NEVER, VOTERS, Opinions, Policy

USUAL_ERROR_RATE = 0.05


class Tuning(NamedTuple):
    """With no arguments, that of a group which was never trained on."""

    sites: tuple[str, ...] = ()
    proven: tuple[str, ...] = ()  # those of the sites with enough history to measure on
    adaptation: Adaptation | None = None
    calibration: Array = SHIPPED_WEIGHTS
    policy: Policy = Policy(VOTERS, NEVER, 1.0)

    @property
    def error_rate(self) -> float:
        """The estimated share of wrong mappings in the group's history."""
        return self.adaptation.error_rate if self.adaptation else USUAL_ERROR_RATE

    def confidence(self, opinions: Opinions) -> Array:
        fitted, shipped = (calibrated(weights, opinions) for weights in (self.calibration, SHIPPED_WEIGHTS))
        agreed = np.where(opinions.proven, fitted, shipped)
        return np.asarray(agreed * (1 - opinions.doubt) * (opinions.suggestion != ABSTAINS))

    def to_arrays(self) -> Arrays:
        return {
            "facts": np.array(json.dumps([self.sites, self.proven, self.policy])),
            "calibration": self.calibration,
            **nest("adaptation", self.adaptation.to_arrays() if self.adaptation else {}),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        sites, proven, policy = json.loads(str(arrays["facts"]))
        adaptation = Adaptation.from_arrays(parts) if (parts := nested("adaptation", arrays)) else None
        return cls(tuple(sites), tuple(proven), adaptation, arrays["calibration"], Policy(*policy))
