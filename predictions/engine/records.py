"""What goes into the engine and what comes out."""

from enum import StrEnum
from typing import NamedTuple

from catalogs.files.kinds import ORDER, RESULT

EXCLUDED = "EXCLUDED"

VOTER_NAMES = {
    "ranker": "Ranker",
    "precedent": "Precedent",
    "levenshtein_regression": "Levenshtein regression",
    "levenshtein_forest": "Levenshtein forest",
    "levenshtein_neighbours": "Levenshtein neighbours",
    "token_regression": "Token regression",
    "token_forest": "Token forest",
    "token_neighbours": "Token neighbours",
    "noisy_label_forest": "Noisy-label forest",
}
VOTERS = list(VOTER_NAMES)
PAPER_VOTERS = VOTERS[2:]
ABSTAINS = -1  # in place of a vote


class Row(NamedTuple):
    """A source term, as typed."""

    term: str
    unit: str = ""
    panel: str = ""
    specimen: str = ""
    site: str = ""
    code: str = ""  # the site's local code
    kind: str = RESULT
    results: tuple[tuple[str, float], ...] = ()  # what is known of its result values, such as ("median", 4.2)
    method: str = ""
    result_type: str = ""  # such as "Numeric", or HL7's "NM"
    answers: str = ""  # sample results, such as "Reactive; Nonreactive"
    reference_range: str = ""
    unit_system: str = ""  # the site's: "si", "conventional", or empty if nobody has said
    english: tuple[str, str, str] | None = None  # the term, panel and specimen, translated from the site's language
    members: tuple["Member", ...] = ()  # of an order: the site's results that have it as their panel

    @property
    def is_order(self) -> bool:
        return self.kind == ORDER

    @property
    def identity(self) -> tuple[str, ...]:
        return self.term, self.unit, self.panel, self.specimen, self.site, self.code


class Member(NamedTuple):
    """One of an order's results."""

    row: Row
    code: str = ""  # its mapping's or its suggestion, which may be EXCLUDED. If empty, the engine suggests one
    confidence: float = 1.0  # in the code


class Trust(StrEnum):
    SUSPECT = "suspect"
    IMPORTED = "imported"
    BULK = "bulk"
    SINGLE = "single"
    APPROVED = "approved"


class Example(NamedTuple):
    """A mapping to learn from."""

    row: Row
    label: str  # a LOINC code or EXCLUDED
    trust: Trust = Trust.IMPORTED


class Lane(StrEnum):
    READY = "ready"
    TRIAGE = "triage"


LANE_NAMES = {Lane.READY: "Ready", Lane.TRIAGE: "Needs review"}


class Reason(StrEnum):
    """Why a row is in its lane."""

    UNANIMOUS = "unanimous"
    NO_CANDIDATE = "no_candidate"
    EXCLUDED = "excluded"
    CONFLICT = "conflict"
    DISAGREEMENT = "disagreement"
    FEW_VOTERS = "few_voters"
    LOW_CONFIDENCE = "low_confidence"
    UNPROVEN = "unproven"
    HOUSE_RULE = "house_rule"
    # The workbench takes ready rows out of the lane for these. The engine gives neither.
    LEFT_OUT = "left_out"
    REFUTED = "refuted"


# Said of low confidence and of spot checks alike, so that a reviewer cannot tell them apart.
NEEDS_A_LOOK = "The best candidate needs a closer look before it is accepted."


class Candidate(NamedTuple):
    code: str
    probability: float


class Prediction(NamedTuple):
    suggestion: str  # a LOINC code or EXCLUDED; empty when there is no candidate
    confidence: float
    lane: Lane
    reason: Reason
    explanation: str  # the reason for this row, in plain words
    candidates: tuple[Candidate, ...]  # up to ten codes, best first; never EXCLUDED
    votes: dict[str, str]  # each voter's choice by its id; one that abstains is absent
    is_decided: bool = False  # a person gave the same test this code, so no house rule may change it
    house_rules: tuple[str, ...] = ()  # in words, those that favour the suggestion over another candidate
    before_rules: tuple[Candidate, ...] = ()  # the candidates as they were ranked, if rules have moved them
    conflict_free: tuple[str, ...] = ()  # candidates that the engine has checked, and found nothing against
