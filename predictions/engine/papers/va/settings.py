"""The study's settings, and the far cheaper ones that the workbench uses."""

from dataclasses import dataclass, field
from enum import StrEnum

from predictions.engine.papers.oncology.settings import Settings as Fitting


class Classifier(StrEnum):
    L1 = "L1 regression"
    L2 = "L2 regression"
    ELASTIC_NET = "Elastic-net regression"
    FOREST = "Random forest"
    ONE_VERSUS_REST = "One-versus-rest forests"


@dataclass(frozen=True)
class Holding:
    """Which mappings are held back from training, to be classified again. The defaults hold back none."""

    needs_specimen: bool = False
    fewest_results: int = 0  # under a label, where the sites gave counts
    fewest_sites: int = 1  # that use a label
    least_kept: float = 0  # a rule is waived if it would leave no more than this share of the mappings


@dataclass(frozen=True)
class Settings:
    """The defaults are the study's."""

    holding: Holding = Holding(needs_specimen=True, fewest_results=10, fewest_sites=2)
    frequent_share: float = 0.04  # of a site's tokens, above which one is dropped
    whole_release: bool = True  # match against all of LOINC, or only against the history's codes
    bags_of_words: bool = False  # each word of the term, specimen and panel is a feature too

    classifier: Classifier = Classifier.ONE_VERSUS_REST
    # The study does not print the values that its tuning chose. These are where ours starts.
    fitting: Fitting = field(default_factory=lambda: Fitting(inverse_penalty=1, trees=100))
    iterations: int = 200
    trees_per_class: int = 50


PUBLISHED = Settings()

FAST = Settings(
    holding=Holding(fewest_results=10, fewest_sites=2, least_kept=0.8),
    whole_release=False,
    bags_of_words=True,
    classifier=Classifier.FOREST,
    fitting=Fitting(
        max_classes=800, max_panels=12, max_rows=15_000, inverse_penalty=1, trees=20, projections=64, extra_trees=True
    ),
    iterations=40,
    trees_per_class=8,
)
