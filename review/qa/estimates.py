"""Agreement between two reviewers, and error rates from a stratified sample."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from statistics import variance
from typing import NamedTuple

from predictions.engine.calibration import wilson_interval


class Observation(NamedTuple):
    stratum: Hashable
    stratum_size: int
    weight: float  # 1 by row, or its results by volume; 0 for a row that is neither right nor wrong
    is_wrong: bool


class Rate(NamedTuple):
    share: float
    low: float
    high: float


def cohens_kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    """None where both put every row in the same one category, so that chance explains it all."""
    first, second = Counter(pair[0] for pair in pairs), Counter(pair[1] for pair in pairs)
    whole = len(pairs) ** 2
    by_chance = sum(count * second[category] for category, count in first.items())
    observed = sum(one == other for one, other in pairs) * len(pairs)
    return (observed - by_chance) / (whole - by_chance) if by_chance < whole else None


def error_rate(observations: Sequence[Observation]) -> Rate | None:
    """The population's rate, each row standing for its share of its stratum, with a 95% Wilson interval.

    The interval's sample size is the smaller of two effective sizes. The design's own variance is too small when a
    stratum shows no error, and the one from the weights alone when the errors gather where the weights are large.
    """
    strata: dict[Hashable, list[Observation]] = defaultdict(list)
    for observation in observations:
        strata[observation.stratum].append(observation)
    lifts = {stratum: rows[0].stratum_size / len(rows) for stratum, rows in strata.items()}
    if not (total := sum(lifts[row.stratum] * row.weight for row in observations)):
        return None
    share = sum(lifts[row.stratum] * row.weight for row in observations if row.is_wrong) / total
    if all(lift == 1 for lift in lifts.values()):  # every mapping was judged
        return Rate(share, share, share)
    from_weights = from_design = 0.0
    for stratum, rows in strata.items():
        spread = lifts[stratum] * (lifts[stratum] - 1) / total**2
        from_weights += spread * sum(row.weight**2 for row in rows)
        if len(rows) > 1:
            from_design += spread * len(rows) * variance([row.weight * (row.is_wrong - share) for row in rows])
    inverse_size = max(from_weights, from_design / (share * (1 - share)) if 0 < share < 1 else 0)
    size = 1 / inverse_size if inverse_size else sum(row.weight > 0 for row in observations)
    low, high = wilson_interval(share * size, size)
    return Rate(share, max(0.0, min(low, share)), min(1.0, max(high, share)))
