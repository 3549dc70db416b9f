"""The study's settings, and the far cheaper ones that the workbench uses."""

from dataclasses import dataclass, field
from enum import StrEnum

from predictions.engine.papers.oncology.settings import Hyperparameters


class Classifier(StrEnum):
    L1 = "L1 regression"
    L2 = "L2 regression"
    ELASTIC_NET = "Elastic-net regression"
    FOREST = "Random forest"
    ONE_VERSUS_REST = "One-versus-rest forests"


@dataclass(frozen=True)
class InclusionCriteria:
    """Mappings that fail these are held back from training, to be classified again. The defaults hold back none."""

    needs_specimen: bool = False
    fewest_results: int = 0  # A label needs this many, where the sites gave counts.
    fewest_sites: int = 1  # This many must use a label.
    least_share: float = 0  # A rule is waived if it would leave no more than this share of the mappings.


@dataclass(frozen=True)
class Settings:
    """The defaults are the study's."""

    inclusion: InclusionCriteria = InclusionCriteria(needs_specimen=True, fewest_results=10, fewest_sites=2)
    frequent_share: float = 0.04  # A token is dropped if it makes up more than this share of a site's tokens.
    whole_release: bool = True  # Text is matched against all of LOINC, or else only against the history's codes.
    bags_of_words: bool = False  # Each word of the term, specimen and panel is a feature too.

    classifier: Classifier = Classifier.ONE_VERSUS_REST
    # The study does not print the values that its grid search chose. These are where ours starts.
    hyperparameters: Hyperparameters = field(default_factory=lambda: Hyperparameters(inverse_penalty=1, trees=100))
    iterations: int = 200
    trees_per_class: int = 50


PUBLISHED = Settings()

FAST = Settings(
    inclusion=InclusionCriteria(fewest_results=10, fewest_sites=2, least_share=0.8),
    whole_release=False,
    bags_of_words=True,
    classifier=Classifier.FOREST,
    hyperparameters=Hyperparameters(
        max_classes=800, max_panels=12, max_rows=15_000, inverse_penalty=1, trees=20, projections=64, extra_trees=True
    ),
    iterations=40,
    trees_per_class=8,
)
