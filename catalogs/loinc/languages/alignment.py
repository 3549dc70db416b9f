"""Learning a glossary from parallel text, by word alignment: IBM Model 1 (Brown et al., 1993) in both directions."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from catalogs.loinc.languages.parallel_text import Pair
from catalogs.loinc.languages.tokens import is_word, size
from catalogs.loinc.lexicon import sound
from mapping_workbench.common.arrays import Array, factorize

LONGEST_PHRASE = 4
ROUNDS = 6
COGNATE_FROM, COGNATE_PRIOR = 60, 8  # words spelt this much alike (of 100) are up to so many times likelier a pair
SAME_WORD_FROM = 80
# Of P(English word | local word) and P(local word | English word): in a whole name a link needs both, in a part either.
LEAST_IN_NAMES, LEAST_IN_PARTS = (0.15, 0.04), (0.3, 0.1)
LEAST_SHARE = 1 / 3  # of the whole names that hold a word, to settle its translation
# A word is taken for mere grammar if so many parts have no English for it, and so many times more than have some.
FEWEST_TO_DROP, SILENCE_WINS = 5, 6
PART_VOTES = 3  # against 1 for a whole name
RARE_FORM = 5
SYNONYMS_FROM, FEWEST_TOGETHER = 0.7, 5  # Dice's coefficient, and texts
SHORTEST_PART, LONGEST_JOINT = 4, 2  # of a compound; a joint is like the "s" in "Entzündungszellen"

Words = tuple[str, ...]


class Glossary(NamedTuple):
    english: dict[str, str]  # for local words and phrases. It is empty for a word that English does without
    uses: dict[str, int]  # how many terms have each word


def learn_glossary(pairs: Mapping[Pair, int], english_words: Container[str]) -> Glossary:
    uses: Counter[str] = Counter()
    votes: dict[tuple[str, bool], Counter[Words]] = defaultdict(Counter)  # by word, in literal pairs and in others
    differing: Counter[Pair] = Counter()
    for pair, terms in pairs.items():
        uses.update(dict.fromkeys(filter(is_word, pair.local), terms))
        shared = set(pair.local).intersection(word for word, _ in pair.english)
        for word in shared:
            votes[word, pair.is_literal][word,] += 1
        if local := tuple(dict.fromkeys(word for word in pair.local if word not in shared)):
            # A number or a letter that the local text lacks is no part of a word's meaning.
            others = {word: axis for word, axis in pair.english if word not in shared and _has_meaning(word)}
            differing[Pair(local, tuple(others.items()), pair.is_literal)] += 1
    for pair, translations in zip(differing, _align(differing), strict=True):
        for word, translation in zip(pair.local, translations, strict=True):
            # Whole names match too loosely to show that "ratio" or "min" means something else, or a great deal.
            is_loose = not pair.is_literal and (word in english_words or len(translation) > LONGEST_PHRASE)
            votes[word, pair.is_literal][() if is_loose else translation] += differing[pair]
    words = {
        word: english
        for word in uses
        if (english := _elected(word, votes[word, True], votes[word, False])) is not None
        and (_is_cognate(word, english) or not _is_rare_form(word, uses))
    }
    words = _compound_parts(words) | words
    glossary = _phrases(list(differing), words) | words
    return Glossary({local: " ".join(english) for local, english in glossary.items()}, dict(uses))


def _has_meaning(english: str) -> bool:
    return english.isalpha() and len(english) > 1


def _elected(word: str, in_parts: Counter[Words], in_names: Counter[Words]) -> Words | None:
    """The commonest translation, favouring a cognate. None, if too little is known of the word."""
    silent, names = in_parts.pop((), 0), in_names.total()
    votes = Counter({english: n for english, n in in_names.items() if english and n >= LEAST_SHARE * names})
    if silent <= SILENCE_WINS * in_parts.total():
        votes.update({english: PART_VOTES * count for english, count in in_parts.items()})
    if not votes:
        return () if silent >= FEWEST_TO_DROP else None
    return max(votes, key=lambda english: (votes[english] * (3 if _is_cognate(word, english) else 1), -len(english)))


def _is_cognate(word: str, english: Words) -> bool:
    return _likeness(word, english) >= SAME_WORD_FROM


def _likeness(word: str, english: Sequence[str]) -> float:
    return fuzz.ratio(sound(word), sound("".join(english)))


def _is_rare_form(word: str, uses: Counter[str]) -> bool:
    """Whether it is a much commoner word with an ending, and so is better read as that word."""
    stems = (word[:-ending] for ending in (1, 2))
    return any(size(stem) > SHORTEST_PART and uses[stem] >= RARE_FORM * uses[word] for stem in stems)


def _align(counted: Mapping[Pair, int]) -> Iterator[list[Words]]:
    """For each local word of each pair, the English words that it accounts for."""
    pairs = list(counted)
    local_words, local_vocabulary = factorize([word for pair in pairs for word in pair.local])
    english_words, english_vocabulary = factorize([word for pair in pairs for word, _ in pair.english])
    axes = [axis for pair in pairs for _, axis in pair.english]
    local_at, english_at, pair_at = _links(pairs)
    repeats = np.array(list(counted.values()))[pair_at]
    width = max(len(english_vocabulary), 1)
    couples, couple_at = np.unique(
        local_words[local_at].astype(np.int64) * width + english_words[english_at], return_inverse=True
    )
    local_of, english_of = np.divmod(couples, width)
    likeness = process.cpdist(
        np.array([*map(sound, local_vocabulary)], object)[local_of].tolist(),
        np.array([*map(sound, english_vocabulary)], object)[english_of].tolist(),
        scorer=fuzz.ratio,
        score_cutoff=COGNATE_FROM,
    )
    prior = 1 + COGNATE_PRIOR * (likeness / 100) ** 2
    forward = _model_one(couple_at, english_at, local_of, prior, repeats)[couple_at]
    backward = _model_one(couple_at, local_at, english_of, prior, repeats)[couple_at]

    is_literal = np.array([pair.is_literal for pair in pairs], bool)[pair_at]
    # Related names list a specimen's synonyms side by side, and the model gives the English to only one of them.
    together = np.bincount(couple_at)
    dice = 2 * together / (np.bincount(local_words)[local_of] + np.bincount(english_words)[english_of])
    is_specimen = np.array([axis == "system" for axis in axes], bool)[english_at]
    is_synonym = is_specimen & ~is_literal & ((dice >= SYNONYMS_FROM) & (together >= FEWEST_TOGETHER))[couple_at]
    is_sound = is_synonym | np.where(
        is_literal,
        (forward >= LEAST_IN_PARTS[0]) | (backward >= LEAST_IN_PARTS[1]),
        (forward >= LEAST_IN_NAMES[0]) & (backward >= LEAST_IN_NAMES[1]),
    )
    allowed = np.flatnonzero(is_literal | is_synonym | (forward >= LEAST_IN_NAMES[0]))
    best_first = allowed[np.argsort(-(forward * backward * prior[couple_at])[allowed], kind="stable")]
    # Each English word goes to the local word that it is best linked to.
    is_chosen = is_synonym.copy()
    is_chosen[best_first[np.unique(english_at[best_first], return_index=True)[1]]] = True
    chosen = best_first[is_chosen[best_first]]
    links_of: list[list[int]] = [[] for _ in local_words]
    for link in chosen.tolist():
        links_of[local_at[link]].append(link)

    def translation(links: list[int]) -> Words:
        """From a local word's links, best first. One word speaks of one axis, and a cognate says no more."""
        if not links or not is_sound[links[0]]:
            return ()
        places = english_at[links].tolist()
        words = tuple(english_vocabulary[english_words[at]] for at in sorted(places) if axes[at] == axes[places[0]])
        local, best = local_vocabulary[local_words[local_at[links[0]]]], english_vocabulary[english_words[places[0]]]
        is_cognate = len(words) > 1 and _likeness(local, [best]) > max(SAME_WORD_FROM, _likeness(local, words))
        return (best,) if is_cognate else words

    in_order = map(translation, links_of)
    return ([next(in_order) for _ in pair.local] for pair in pairs)


def _links(pairs: Sequence[Pair]) -> tuple[Array, Array, Array]:
    """Each local word with each English word of its pair: their places in the running texts, and the pair's."""
    local = np.array([len(pair.local) for pair in pairs], int)
    english = np.array([len(pair.english) for pair in pairs], int)
    links = local * english
    pair_at = np.repeat(np.arange(len(pairs)), links)
    row, column = np.divmod(np.arange(links.sum()) - (links.cumsum() - links)[pair_at], english[pair_at])
    return (local.cumsum() - local)[pair_at] + row, (english.cumsum() - english)[pair_at] + column, pair_at


def _model_one(couple_at: Array, target_at: Array, source_of: Array, prior: Array, repeats: Array) -> Array:
    """For each couple of words, the probability of its target word given its source word, by EM."""
    probability = np.ones(len(source_of))
    for _ in range(ROUNDS):
        weight = (probability * prior)[couple_at]
        expected = np.bincount(couple_at, repeats * weight / np.bincount(target_at, weight)[target_at])
        probability = expected / np.bincount(source_of, expected)[source_of]
    return probability


def _compound_parts(words: Mapping[str, Words]) -> dict[str, Words]:
    """Words that stand only in compounds: what is left when a known word and its meaning are taken away."""
    votes: dict[str, Counter[Words]] = defaultdict(Counter)
    for word, english in words.items():
        for known, rest in _splits(word) if english != (word,) else ():
            meaning = words.get(known)
            if meaning and set(meaning) <= set(english) and size(rest) >= SHORTEST_PART:
                votes[rest][tuple(w for w in english if w not in meaning)] += 1
    commonest = {part: counted.most_common(1)[0] for part, counted in votes.items()}
    return {part: english for part, (english, count) in commonest.items() if english or count > 1}


def _splits(word: str) -> Iterator[tuple[str, str]]:
    for cut in range(1, len(word)):
        yield word[cut:], word[:cut]
        for joint in range(LONGEST_JOINT):
            yield word[:cut], word[cut + joint :]


def _phrases(pairs: Sequence[Pair], words: Mapping[str, Words]) -> dict[str, Words]:
    """The parts of terms that do not translate word by word."""
    votes: dict[Words, Counter[Words]] = defaultdict(Counter)
    for local, english, is_literal in pairs:
        if is_literal and english and all(map(is_word, local)) and 1 < len(local) <= LONGEST_PHRASE:
            votes[local][tuple(word for word, _ in english)] += 1
    commonest = {local: counted.most_common(1)[0][0] for local, counted in votes.items()}
    return {
        " ".join(local): english
        for local, english in commonest.items()
        if set(english) != {meaning for word in local for meaning in words.get(word, (word,))}
    }
