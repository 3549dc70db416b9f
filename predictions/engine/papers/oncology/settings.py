"""The study's settings, and the far cheaper ones that the workbench uses."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hyperparameters:
    """The defaults are the study's. None is no limit."""

    max_classes: int | None = None  # The labels with the most weight are kept.
    max_panels: int | None = None  # This many are kept of rows that differ only in their panel.
    max_rows: int | None = None  # This counts distinct rows. The largest classes give way.

    token_fields: tuple[str, ...] = ("term", "unit", "panel")
    token_pattern: str = r"[^\W_]+"
    scale_tokens: bool = False
    pca_variance: float | None = None  # PCA keeps this share of each encoding's variance. The study tried 0.95.

    inverse_penalty: float = 5  # scikit-learn's C
    levenshtein_iterations: int = 500
    token_iterations: int = 500
    components: int | None = None  # The Levenshtein regression sees this many principal components.

    trees: int = 500
    projections: int | None = None  # The token forest sees this many random projections of its features.
    features_per_split: float | None = None  # This is a share. None means the square root of their number.
    extra_trees: bool = False  # Extremely randomised trees have random thresholds and no bootstrap.

    neighbours: int = 5
    weigh_by_distance: bool = False


PUBLISHED = Hyperparameters()

FAST = Hyperparameters(
    max_classes=800,
    max_panels=8,
    max_rows=30_000,
    token_fields=("term", "unit", "panel", "specimen"),
    token_pattern=r"[^\W_]+|[%#]",
    scale_tokens=True,
    levenshtein_iterations=30,
    token_iterations=17,
    components=192,
    trees=32,
    projections=128,
    extra_trees=True,
    weigh_by_distance=True,
)
