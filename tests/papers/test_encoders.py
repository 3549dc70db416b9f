import numpy as np
import pytest

from predictions.engine.papers.oncology.encoders import LevenshteinEncoder, TokenEncoder
from predictions.engine.papers.oncology.settings import FAST, PUBLISHED
from predictions.engine.records import Row

HISTORY = [
    Row("WBC", "10x3/uL", "CBC"),
    Row("white blood cell (wbc)", "10x3/ul", "cbc"),
    Row("ANC", "/uL", "CBC, diff"),
]


def fitted(settings=PUBLISHED, weights=(1, 1, 1)):
    return TokenEncoder.fit(HISTORY, np.array([0, 0, 1]), np.array(weights, float), settings)


def test_levenshtein_is_eight_tenths_term_and_two_tenths_unit():
    # A ratio is twice the longest common subsequence over the summed lengths.
    encoder = LevenshteinEncoder(["Glucose", "Urate"], ["mg/dL", "umol/L"])
    features = encoder.encode([Row("GLUC", "mg/dl", "a panel is ignored"), Row("urea", "")]).dense()
    assert features[0] == pytest.approx([0.8 * 8 / 11 + 0.2 * 1, 0.8 * 2 / 9 + 0.2 * 6 / 11])
    assert features[1] == pytest.approx([0.8 * 4 / 11, 0.8 * 6 / 9])


def test_tokens_add_up_their_counts_for_each_field_and_label():
    features = fitted().encode([Row("wbc, WHITE", "K/uL", "cbc+diff"), Row("anc unknown", "", "wbc")]).dense()
    assert features.tolist() == [[2 + 1, 0, 2, 1, 2, 1 + 1], [0, 1, 0, 0, 0, 0]]


def test_a_repeated_token_counts_once():
    assert fitted().encode([Row("wbc wbc")]).dense().tolist() == [[2, 0, 0, 0, 0, 0]]


def test_a_mapping_counts_by_its_weight():
    assert fitted(weights=(3, 0.5, 2)).encode([Row("wbc anc")]).dense().tolist() == [[3.5, 2, 0, 0, 0, 0]]


def test_scaled_tokens_are_roots_of_shares():
    features = fitted(FAST).encode([Row("wbc anc", "uL")]).dense()
    term, unit = [0.5**0.5, 0.5**0.5], [0.5 * (2 / 3) ** 0.5, 0.5 * (1 / 3) ** 0.5]
    assert features[0] == pytest.approx([*term, *unit, 0, 0])
