"""What the everyday names and panels say of each candidate."""

from functools import lru_cache

import numpy as np

from mapping_workbench.common.arrays import Array, one_hot, unit_rows
from predictions.engine.catalog import Catalog
from predictions.engine.reading.everyday_names import EverydayNames, Namesakes

PANEL_AXES = ("loinc_class", "system", "method", "property")


def namesake_features(catalog: Catalog, terms: Array, namesakes: Namesakes) -> list[Array]:
    """How like the row is to an everyday name of the candidate's analyte, of a sibling by method, and of its own."""
    near = namesakes.likeness**2
    same = near**3
    in_panel = near**2 * namesakes.panel_likeness * (namesakes.unit_fit >= 0)
    in_unit = same * (namesakes.unit_fit > 0)
    anywhere = same * ~namesakes.is_listed
    analyte = catalog.lexicon.analyte
    features = _best_of(analyte, namesakes.analyte_terms, terms, [namesakes.analyte_likeness**4])
    features += _best_of(analyte, namesakes.terms, terms, [near, same, anywhere, in_unit, in_panel])
    for axis in (catalog.meaning, np.arange(catalog.size)):
        features += _best_of(axis, namesakes.terms, terms, [same, anywhere, in_unit, in_panel])
    return features


def _best_of(axis: Array, named: Array, terms: Array, strengths: list[Array]) -> list[Array]:
    """For each kind of strength, the greatest among the namesakes that agree with the candidate on this axis."""
    # Flat places, since NumPy finds and fills those several times faster.
    agreeing = np.flatnonzero(axis[named][:, :, None] == axis[terms][:, None, :])
    namesakes, places = np.divmod(agreeing, terms.shape[1])
    candidates = namesakes // named.shape[1] * terms.shape[1] + places
    features = [np.zeros(terms.shape, np.float32) for _ in strengths]
    for feature, strength in zip(features, strengths, strict=True):
        np.maximum.at(feature.ravel(), candidates, strength.astype(np.float32).take(namesakes))
    return features


def panel_features(catalog: Catalog, everyday: EverydayNames, terms: Array, namesakes: Namesakes) -> list[Array]:
    """Whether everyday panels like the row's hold the candidate or its analyte, and how usual its axes are there."""
    panels, likeness = namesakes.panels.T[:, :, None], namesakes.panels_likeness.T[:, :, None]
    shares = [(table[panels, axis[terms]] * likeness).max(axis=0) for axis, table in _panel_tables(catalog, everyday)]
    return [*shares, np.broadcast_to(likeness[0], terms.shape)]


@lru_cache(maxsize=4)
def _panel_tables(catalog: Catalog, everyday: EverydayNames) -> list[tuple[Array, Array]]:
    """For each axis, every term's column, and a table by panel and column."""
    tables = []
    is_member = np.asarray(everyday.members.getnnz(axis=0) > 0)
    for name in ("code", "analyte", *PANEL_AXES):
        values = {"code": np.arange(catalog.size), "analyte": catalog.lexicon.analyte}.get(name)
        values = catalog.axes[name][0] if values is None else values
        # Column 0 is for the values that no panel has, which keeps the table small.
        known = np.unique(values[is_member])
        columns = np.where(np.isin(values, known), np.searchsorted(known, values) + 1, 0)
        counts = everyday.members @ one_hot(columns, len(known) + 1)
        tables.append((columns, (unit_rows(counts) if name in PANEL_AXES else counts > 0).toarray()))
    return tables
