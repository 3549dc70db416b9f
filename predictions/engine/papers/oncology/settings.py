"""The study's settings, and the far cheaper ones that the workbench uses."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """The defaults are the study's. None is no limit."""

    max_classes: int | None = None  # the labels with the most weight are kept
    max_panels: int | None = None  # rows kept of those that differ only in their panel
    max_rows: int | None = None  # distinct rows to fit on; the largest classes give way

    token_fields: tuple[str, ...] = ("term", "unit", "panel")
    token_pattern: str = r"[^\W_]+"
    scale_tokens: bool = False
    pca_variance: float | None = None  # the share that each encoding is compressed to; the study tried 0.95

    inverse_penalty: float = 5  # scikit-learn's C
    levenshtein_iterations: int = 500
    token_iterations: int = 500
    components: int | None = None  # principal components that the Levenshtein regression sees

    trees: int = 500
    projections: int | None = None  # random sums of its features that the token forest sees
    features_per_split: float | None = None  # as a share; None is the square root of their number
    extra_trees: bool = False  # random thresholds and no bootstrap

    neighbours: int = 5
    weigh_by_distance: bool = False


PUBLISHED = Settings()

FAST = Settings(
    max_classes=800,
    max_panels=8,
    max_rows=30_000,
    token_fields=("term", "unit", "panel", "specimen"),
    token_pattern=r"[^\W_]+|[%#]",
    scale_tokens=True,
    levenshtein_iterations=30,
    token_iterations=35,
    components=192,
    trees=32,
    projections=128,
    extra_trees=True,
    weigh_by_distance=True,
)
