"""Judging existing mappings, each by models that saw neither it nor its twins."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from catalogs.loinc.index import LoincIndex
from mapping_workbench.common.arrays import Array, Arrays, nest, nested
from mapping_workbench.common.progress import Progress, no_progress
from predictions.engine.audit.consistency import rival_labels, stray_values
from predictions.engine.audit.opinion import Opinion, opinions, unvouched
from predictions.engine.audit.orders import assess_order, member_codes
from predictions.engine.audit.risk import Assessment, judge
from predictions.engine.catalog import catalog_of
from predictions.engine.fine_tuning.fine_tune import FineTuned, fine_tune
from predictions.engine.fine_tuning.folds import fingerprint
from predictions.engine.fine_tuning.label_noise import refuted
from predictions.engine.parallel import in_batches
from predictions.engine.precedent.history import EncodedRows, History
from predictions.engine.precedent.memory import Memory
from predictions.engine.precedent.site_groups import group_sites
from predictions.engine.ranking.features import gather
from predictions.engine.ranking.ranker import Ranker, inputs_of, rank
from predictions.engine.reading.rows import Reading, read_row
from predictions.engine.records import Example

FOLDS = 4
FINE_TUNED_SHARE = 0.5

SiteAndKind = tuple[str, str]  # a group goes by that of its largest site


def audit(
    index: LoincIndex,
    mappings: Sequence[Example],
    history: Sequence[Example] = (),
    *,
    ranker: Ranker | None = None,
    progress: Progress = no_progress,
) -> list[Assessment]:
    """A finding for each mapping, in order. `history` is further evidence, and is not judged."""
    auditor = Auditor(index, mappings, history, ranker)
    findings: dict[int, Assessment] = {}
    for fold in range(FOLDS):
        progress("Judging the mappings", len(findings), len(mappings))
        if places := auditor.places(fold):
            for batch in auditor.judge(places, fold, auditor.fine_tune(fold)):
                findings |= batch
                progress("Judging the mappings", len(findings), len(mappings))
    return [findings[place] for place in range(len(mappings))]


class Auditor:
    """The audit in steps, which separate processes can share.

    Each fold is judged by what the others teach, within each group of sites that are mapped alike.
    """

    def __init__(
        self,
        index: LoincIndex,
        mappings: Sequence[Example],
        history: Sequence[Example] = (),
        ranker: Ranker | None = None,
    ) -> None:
        self._catalog, self._mappings, self._ranker = catalog_of(index), mappings, ranker or Ranker.load()
        self._readings = [read_row(mapping.row) for mapping in mappings]
        self._lots = _lots(self._readings, FOLDS)
        # A mistake made throughout a panel would pass for a convention, so what a check refutes teaches nothing.
        known = History.of(self._catalog, [*history, *mappings])
        self._sound = known.take(~refuted(self._catalog, known.readings.tolist(), known.labels))
        self._sound_folds = _lots(self._sound.readings, FOLDS) % FOLDS
        self._rivals = rival_labels(index, mappings, self._readings)
        self._strays = stray_values(mappings, self._readings)
        self._member_codes = member_codes(mappings, history)
        judged = {(mapping.row.site, mapping.row.kind) for mapping in mappings}
        self._groups = {
            (group.sites[0], group.kind): group
            for group in group_sites(self._sound)
            if any((site, group.kind) in judged for site in group.sites)
        }
        self._memories: dict[int, dict[SiteAndKind, Memory | None]] = {}

    def places(self, fold: int, share: int = 0, shares: int = 1) -> list[int]:
        """Of a fold's mappings, or of one share of them. A row's share depends on nothing but the row."""
        return list(np.flatnonzero((self._lots % FOLDS == fold) & (self._lots // FOLDS % shares == share)).tolist())

    def fine_tune(self, fold: int) -> Arrays:
        """Each group of sites' fine-tuned ranker, in a form that another process can read."""
        arrays: Arrays = {}
        for largest in self._groups:
            known = self._known(largest, fold)
            folds = _lots(known.readings, FOLDS + 1) % (FOLDS + 1)
            with threadpool_limits(1):
                fine_tuned = fine_tune(self._catalog, self._ranker, known, folds, teaching=np.ones(len(folds), bool))
            arrays |= nest(str(fingerprint(*largest)), fine_tuned.to_arrays() if fine_tuned else {})
        return arrays

    def judge(self, places: list[int], fold: int, by_group_of_sites: Arrays) -> Iterator[dict[int, Assessment]]:
        """The findings on these of a fold's mappings, by place, a batch at a time."""
        if fold not in self._memories:
            self._memories.clear()
            self._memories[fold] = {site: Memory.of(self._catalog, self._known(site, fold)) for site in self._groups}
        largest_of = {(site, group.kind): largest for largest, group in self._groups.items() for site in group.sites}
        by_group = defaultdict(list)
        for place in places:
            row = self._mappings[place].row
            by_group[largest_of.get(own := (row.site, row.kind), own)].append(place)
        for largest, theirs in by_group.items():
            arrays = nested(str(fingerprint(*largest)), by_group_of_sites)
            fine_tuned = FineTuned.from_arrays(arrays) if arrays else None
            yield from self._judge_group(theirs, self._memories[fold].get(largest), fine_tuned)

    def _known(self, largest: SiteAndKind, fold: int) -> History:
        return self._sound.take(self._groups[largest].rows & (self._sound_folds != fold))

    def _judge_group(
        self, places: list[int], memory: Memory | None, fine_tuned: FineTuned | None
    ) -> Iterator[dict[int, Assessment]]:
        catalog, inputs = self._catalog, inputs_of(self._catalog)

        def of_batch(part: slice) -> dict[int, Assessment]:
            asked = [self._readings[place] for place in places[part]]
            labels = np.array([catalog.number(self._mappings[place].label, -1) for place in places[part]])
            evidence = gather(catalog, asked, memory, EncodedRows.of(asked), including=labels)
            chances = rank(self._ranker.weights, inputs, evidence)[0]
            if fine_tuned:
                # The fine-tuned ranker knows the site's conventions, but has also picked up its habitual mistakes.
                tuned = fine_tuned.rank(catalog, inputs, asked, evidence)[0]
                chances = (1 - FINE_TUNED_SHARE) * chances + FINE_TUNED_SHARE * tuned
            by_words = rank(self._ranker.weights, inputs, evidence._replace(conventions=None, precedents=None))[0]
            chances = unvouched(catalog, evidence, labels, chances, by_words)
            findings = map(self._finding, places[part], opinions(evidence, chances))
            return dict(zip(places[part], findings, strict=True))

        return in_batches(of_batch, len(places))

    def _finding(self, place: int, opinion: Opinion) -> Assessment:
        rival, stray = self._rivals.get(place, ""), self._strays.get(place, "")
        assessed = judge(self._catalog, mapping := self._mappings[place], opinion, rival, stray)
        if mapping.row.is_order:
            return assess_order(self._catalog, mapping, assessed, self._member_codes[place])
        return assessed


def _lots(readings: Iterable[Reading], salt: int) -> Array:
    """A number for each row, by its name, so that a test's twins under other panels go with it."""
    return np.array([fingerprint(str(salt), reading.row.site, reading.term.key) for reading in readings], np.uint64)
