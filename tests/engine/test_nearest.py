import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mapping_workbench.common.nearest import nearest_items


def whole_numbers(rows, columns, random):
    """Their sums are exact, and often equal."""
    return (random.integers(1, 4, (rows, columns)) * (random.random((rows, columns)) < 0.2)).astype(np.float32)


@given(
    queries=st.integers(0, 70),
    items=st.sampled_from([0, 1, 63, 64, 500, 20_000]),
    count=st.integers(1, 50),
    least=st.integers(1, 12),
    seed=st.integers(0, 100),
)
def test_the_nearest_items_are_the_best_by_a_plain_product_and_the_earliest_of_equals(
    queries, items, count, least, seed
):
    random = np.random.default_rng(seed)
    asked, by_feature = whole_numbers(queries, 12, random), whole_numbers(12, items, random)

    found, scores = nearest_items(sparse.csr_matrix(asked), sparse.csr_matrix(by_feature), count, least)

    assert found.shape == scores.shape == (queries, count)
    for products, own_items, own_scores in zip(asked @ by_feature, found, scores, strict=True):
        best = [item for item in np.argsort(-products, kind="stable")[:count] if products[item] >= least]
        padding = [0] * (count - len(best))
        assert own_items.tolist() == best + padding
        assert own_scores.tolist() == products[best].tolist() + padding
