"""How sure the engine is of another test, when LOINC lacks the row's own.

A fifth of the sites' analytes are taken out of the LOINC table, so every code that their rows then get is wrong.
It needs rankers fitted without each site: see docs/figures.md.
"""

import argparse
import re
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.ablation import ROOT, SITES, Line, load_scorer, row_of
from catalogs.loinc.index import LoincIndex, open_index
from mapping_workbench.common.arrays import Array
from predictions.engine.fine_tuning.folds import lot
from predictions.engine.ranking import verifier
from predictions.engine.ranking.ranker import Ranker
from predictions.engine.records import EXCLUDED
from predictions.engine.suggester import Suggester

MISSING_SHARE = 0.2
SURE, VERY_SURE = 0.5, 0.8


def read_table(release: Path) -> pd.DataFrame:
    with zipfile.ZipFile(release) as archive:
        name = next(name for name in archive.namelist() if name.endswith("/Loinc.csv"))
        return pd.read_csv(archive.open(name), dtype=str, keep_default_na=False).set_index("LOINC_NUM")


def analyte_of(component: str) -> str:
    """Without its divisor and its challenge."""
    return re.split(r"[/^]", component)[0]


def suggest(index: LoincIndex, ranker: Ranker, lines: Sequence[Line]) -> tuple[Array, Array]:
    """The confidence in each row's suggested code, and whether that is the label."""
    predictions = Suggester(index, [], ranker=ranker).suggest([*map(row_of, lines)])
    confidence = [prediction.confidence * (prediction.suggestion != EXCLUDED) for prediction in predictions]
    is_right = [prediction.suggestion == line["loinc"] for prediction, line in zip(predictions, lines, strict=True)]
    return np.array(confidence), np.array(is_right)


def report(title: str, index: LoincIndex, ranker: Ranker, lines: Sequence[Line]) -> None:
    confidence, is_right = suggest(index, ranker, lines)
    missing = confidence[[line["loinc"] not in index for line in lines]]
    shares = (missing >= SURE, missing >= VERY_SURE, confidence[is_right] >= SURE)
    print(f"{title:<24}{len(missing):>14}", *(f"{100 * share.mean():>14.1f}" for share in shares), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench missing_analytes", description=__doc__)
    parser.add_argument("--scorer", type=Path, default=ROOT.parent / "shared" / "bench" / "score.py")
    parser.add_argument("--rankers", type=Path, default=ROOT / "build", help="the folder of without-SITE files")
    options = parser.parse_args()
    scorer = load_scorer(options.scorer)
    tests = {site: scorer.distinct_tests(scorer.read(scorer.DATA / "sites" / f"{site}.csv"), 0) for site in SITES}
    coded = {site: [line for line in lines if line["loinc"] != EXCLUDED] for site, lines in tests.items()}
    table = read_table(scorer.WIDE_ZIP)
    analytes = table["COMPONENT"].map(analyte_of)
    used = {analytes[line["loinc"]] for lines in coded.values() for line in lines}
    missing = {analyte for analyte in used if lot(analyte) < MISSING_SHARE}
    with tempfile.TemporaryDirectory() as folder:
        table[~analytes.isin(missing)].to_csv(release := Path(folder, "Loinc.csv"))
        index = open_index(release, Path(folder))
        print(" " * 23, *(f"{name:>14}" for name in ("missing rows", "sure", "very sure", "right and sure")))
        for site, lines in coded.items():
            ranker = Ranker.load(options.rankers / f"without-{site}")
            report(site, index, ranker, lines)
            with patch.object(verifier, "PRIOR_ODDS", 0):
                report("  without the verifier", index, ranker, lines)


if __name__ == "__main__":
    main()
