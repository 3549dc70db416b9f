"""How well a row's name and panel match each candidate's names."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz import fuzz, process

from catalogs.loinc.lexicon import sound
from mapping_workbench.common.arrays import Array
from predictions.engine.catalog import Catalog
from predictions.engine.checks.names import NameComparison
from predictions.engine.reading.fields import analyte_words
from predictions.engine.reading.matching import Matches, by_slot, over_slots
from predictions.engine.reading.rows import Reading


def word_features(names: NameComparison, specimen: Matches) -> list[Array]:
    weight, name, panel = names.lexicon.weight, names.rows.name, names.rows.panel
    words, cells, masks = names.words, names.cells, names.masks
    by_heads, by_names, by_any = names.by_heads, names.by_names, names.by_any

    said, implied, in_context, missing = {}, {}, {}, {}
    for head in ("core", "long", "short", "consumer", "divisor", "challenge", "system", "method"):
        weights = weight.take(words[head])
        total = weights.sum(axis=0) + 1e-3
        strength = names.in_name(head)
        if head == "system":
            strength = np.maximum(strength, specimen.strength(specimen.cells(words[head])))
        elif head != "method":
            said[head] = (weights * name.strength(cells[head])).sum(axis=0) / total
            implied[head] = (weights * strength).sum(axis=0) / total
        if head not in ("short", "consumer"):
            strength = np.maximum(strength, names.in_context(head))
            in_context[head] = (weights * strength).sum(axis=0) / total
            missing[head] = (weights * (1 - strength)).sum(axis=0) / 10

    explained = name.share(by_any)
    mentioned = np.maximum.reduce([implied[head] for head in ("core", "long", "short", "consumer")])
    unexplained = name.weights[:, None, :] * (1 - by_slot(by_any))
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
        over_slots(np.maximum, unexplained) / 10,
        np.minimum(over_slots(np.add, unexplained) / 20, 1.5),
        explained > 0.99,
        np.minimum(missing["core"], missing["long"]),
        *said.values(),
        *implied.values(),
        *in_context.values(),
        *missing.values(),
    ]


def structure_features(names: NameComparison, present: Array) -> list[Array]:
    """How the two names compare part by part. Few rows show each, so they are doubled to outweigh the weight decay."""
    shared, row_only, code_only = names.designators
    upright, inverted = names.ratio_fit
    is_ratio = names.has("divisor")
    is_that_ratio = is_ratio & (upright > 0.9) & present
    # A word that no candidate explains is noise. One that a rival explains in full speaks against this candidate.
    explained = by_slot(names.by_names | names.masks["synonyms"]) * present[:, :, None]
    missed = explained.max(axis=1, keepdims=True) - explained
    # A rival that the row names in full, and that explains all its telling words, leaves no room for one that does not.
    shortfall = over_slots(np.maximum, (1 - explained) * names.telling)
    is_exact = names.is_named & (shortfall < 0.2) & present
    # A word of some other component is no noise, even if no candidate explains it.
    of_analyte = names.telling & (names.rows.per_slot(lambda _, word: names.rows.speller.names_analyte(word)) > 0)
    rarity = of_analyte * names.rows.name.weights[:, None, :] / 10
    features = [
        *names.conflicts().values(),
        shared > 0,
        row_only > 0,
        code_only > 0,
        (shared > 0) & (row_only > 0),
        names.unrelated,
        names.unsaid_fraction,
        names.has("fraction") & ~names.unsaid_fraction,
        names.is_named,
        names.is_everyday_name,
        is_exact,
        is_exact.any(axis=1, keepdims=True) * shortfall,
        is_exact.any(axis=1, keepdims=True) & ~names.is_named,
        names.addends_said == 1,
        names.addends_said == 2,
        (names.addends_said > 0) & names.suggests_sum,
        (names.addends_said == 2).any(axis=1, keepdims=True) & (names.addends_said < 2),
        upright * is_ratio,
        inverted * is_ratio,
        is_that_ratio,
        is_that_ratio.any(axis=1, keepdims=True) & ~is_that_ratio,
        is_ratio & ~names.suggests_ratio & ~names.mentions_any("divisor"),
        over_slots(np.maximum, (1 - explained) * rarity),
        over_slots(np.maximum, (1 - by_slot(names.by_any)) * rarity),
        np.minimum(*(_rarest_unsaid(names, head) for head in ("core", "long"))),
        over_slots(np.maximum, missed * names.telling),
        over_slots(np.maximum, missed * ~names.telling) / 2,
    ]
    return [2 * feature for feature in features]


def _rarest_unsaid(names: NameComparison, head: str) -> Array:
    return np.asarray((names.lexicon.weight.take(names.words[head]) * (1 - names.in_context(head))).max(axis=0) / 10)


def letter_features(catalog: Catalog, terms: Array, readings: Sequence[Reading]) -> list[Array]:
    """Siblings are spelled alike, so a row is compared with each spelling once."""
    names = np.array([sound(analyte_words(reading.subject)) for reading in readings], object)
    features = []
    for spelling_of_term, spellings in catalog.lexicon.spellings:
        pairs = np.arange(len(terms))[:, None] * len(spellings) + spelling_of_term[terms]
        distinct, pair = np.unique(pairs, return_inverse=True)
        rows, spelling = np.divmod(distinct, len(spellings))
        likeness = process.cpdist(names[rows].tolist(), spellings[spelling].tolist(), scorer=fuzz.ratio) / 100
        features.append(likeness[pair].reshape(terms.shape))
    return features
