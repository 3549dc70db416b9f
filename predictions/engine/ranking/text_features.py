"""How well a row's name and panel match each candidate's names."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz import fuzz, process

from catalogs.loinc.lexicon import sound
from mapping_workbench.common.arrays import Array
from predictions.engine.catalog import Catalog
from predictions.engine.ranking.matching import Matches
from predictions.engine.reading.rows import Reading, analyte_words


def word_features(catalog: Catalog, terms: Array, name: Matches, panel: Matches, specimen: Matches) -> list[Array]:
    weight = catalog.lexicon.weight
    words = {field: np.moveaxis(table[terms], 2, 0).copy() for field, table in catalog.lexicon.fields.items()}
    cells = {field: name.cells(field_words) for field, field_words in words.items()}
    masks = {field: name.explained(field_cells) for field, field_cells in cells.items()}
    by_heads = masks["core"] | masks["long"]
    by_names = by_heads | masks["names"]
    by_any = by_names | masks["related"] | masks["synonyms"]

    said, implied, in_context, missing = {}, {}, {}, {}
    for head in ("core", "long", "short", "consumer", "divisor", "challenge", "system", "method"):
        weights = weight.take(words[head])
        total = weights.sum(axis=0) + 1e-3
        strength = name.implied(cells[head])
        if head == "system":
            strength = np.maximum(strength, specimen.strength(specimen.cells(words[head])))
        elif head != "method":
            said[head] = (weights * name.strength(cells[head])).sum(axis=0) / total
            implied[head] = (weights * strength).sum(axis=0) / total
        if head not in ("short", "consumer"):
            strength = np.maximum(strength, panel.implied(panel.cells(words[head])))
            in_context[head] = (weights * strength).sum(axis=0) / total
            missing[head] = (weights * (1 - strength)).sum(axis=0) / 10

    explained = name.share(by_any)
    mentioned = np.maximum.reduce([implied[head] for head in ("core", "long", "short", "consumer")])
    unexplained = name.weights[:, None, :] - name.credit(by_any)
    panel_names = panel.explained(panel.cells(words["names"]))
    synonym_weights = weight.take(words["synonyms"]) * name.strength(cells["synonyms"])
    return [
        explained,
        name.share(by_names),
        mentioned,
        explained * mentioned,
        np.maximum(in_context["core"], in_context["long"]),
        panel.share(panel_names | panel.explained(panel.cells(words["synonyms"]))),
        synonym_weights.max(axis=0) / 10,
        name.share(by_any, name.leads),
        name.share(masks["core"] | masks["long"] | masks["synonyms"], name.leads),
        name.share(masks["method"] & ~by_heads),
        name.share(masks["system"] & ~by_heads),
        specimen.share(specimen.explained(specimen.cells(words["names"]))),
        panel.share(panel_names),
        panel.share(panel.explained(panel.cells(words["related"])) & ~panel_names),
        name.share(by_heads),
        name.share(by_names | masks["synonyms"]),
        name.share(masks["synonyms"]),
        name.share(masks["short"]),
        name.share(masks["divisor"] & ~by_heads),
        name.share(masks["challenge"] & ~by_heads),
        unexplained.max(axis=2) / 10,
        np.minimum(unexplained.sum(axis=2) / 20, 1.5),
        explained > 0.99,
        np.minimum(missing["core"], missing["long"]),
        *said.values(),
        *implied.values(),
        *in_context.values(),
        *missing.values(),
    ]


def letter_features(catalog: Catalog, terms: Array, readings: Sequence[Reading]) -> list[Array]:
    names = [sound(analyte_words(reading.subject)) for reading in readings]
    repeated = np.repeat(np.array(names, object), terms.shape[1]).tolist()
    return [
        process.cpdist(repeated, heads[terms.ravel()].tolist(), scorer=fuzz.ratio).reshape(terms.shape) / 100
        for heads in catalog.lexicon.spellings.values()
    ]
