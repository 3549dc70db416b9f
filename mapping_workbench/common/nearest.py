"""The nearest items to each of some queries, by the product of their sparse vectors."""

import numpy as np
from scipy import sparse

from mapping_workbench.common.arrays import Array

SCORES_AT_ONCE = 2**19  # few enough to stay in the processor's cache
BLOCK = 64  # items


def nearest_items(
    queries: sparse.csr_matrix, by_feature: sparse.csr_matrix, count: int, least: float
) -> tuple[Array, Array]:
    """Each query's best items and their scores, padded with zeros. Of equal items, the earlier comes first.

    `by_feature` has a row for each feature and a column for each item. `least` is a positive score.
    """
    items, scores = (np.zeros((queries.shape[0], count), kind) for kind in (np.int64, np.float32))
    width = (by_feature.shape[1] // BLOCK + 1) * BLOCK
    step = max(1, SCORES_AT_ONCE // width)
    for start in range(0, queries.shape[0], step):
        products = _products(queries[start : start + step], by_feature, width)
        cells = np.flatnonzero(products >= _cutoffs(products, count, least))
        cells = cells[np.lexsort((-products.take(cells), cells // width))]
        rows = cells // width
        standing = np.arange(len(cells)) - np.searchsorted(rows, rows)
        is_kept = standing < count
        places = start + rows[is_kept], standing[is_kept]
        items[places], scores[places] = cells[is_kept] % width, products.take(cells[is_kept])
    return items, scores


def _products(queries: sparse.csr_matrix, by_feature: sparse.csr_matrix, width: int) -> Array:
    """`toarray` adds up repeated entries, in half the time of a sparse product."""
    postings = by_feature[queries.indices]
    weights = postings.data * np.repeat(queries.data, np.diff(postings.indptr))
    summands = (weights, postings.indices, postings.indptr[queries.indptr])
    return np.asarray(sparse.csr_matrix(summands, (queries.shape[0], width)).toarray())


def _cutoffs(products: Array, count: int, least: float) -> Array:
    """If `count` blocks each hold an item of some score, no item under that score is among the best."""
    maxima = products.reshape(len(products), BLOCK, -1).max(axis=1)
    if maxima.shape[1] < count:
        return np.array(least, products.dtype)
    return np.asarray(np.maximum(np.partition(maxima, -count)[:, [-count]], least))
