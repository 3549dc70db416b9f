"""What a language model's second opinion gains, and what harm a poor model does.

`gain FOLDER` writes questions about 300 rows of each of two sites, and scores the answers that the folder holds.
`harm GGUF` asks a small model through llama.cpp's server, before and after a site has made 100 decisions.
Both need the shared scorer, and rankers fitted without each site: see docs/figures.md.
"""

import argparse
import random
import shlex
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType

from benchmarks.ablation import ROOT, Line, answer_of, load_scorer, row_of
from catalogs.loinc.index import LoincIndex, open_index
from mapping_workbench.folders import cache_folder
from predictions.engine.consultation import heed, is_worth_asking, siblings_in
from predictions.engine.ranking.ranker import Ranker
from predictions.engine.records import Example, Prediction, Trust
from predictions.engine.second_opinion.questions import Subject, write_question
from predictions.engine.second_opinion.weighing import STARTING_WEIGHT, chances_of, fit_weight, outcome_of
from predictions.engine.suggester import Suggester
from predictions.engine.training.train import train
from predictions.language_model.rounds import consult
from predictions.language_model.service import Service
from predictions.language_model.sitting import DEFAULT_BUDGET, Sitting

LABORATORIES = {
    "mimic4": "An academic medical center's hospital laboratory in the United States",
    "ihs": "Indian Health Service hospitals and clinics in the United States",
}
ROWS, DECISIONS, LATER_ROWS = 300, 100, 120
GOAL = 8  # points of top1
SHOWN = ("accuracy", "top1", "top5", "calibration")


def drawn(scorer: ModuleType, site: str) -> list[Line]:
    return random.Random(0).sample(scorer.distinct_tests(scorer.read(scorer.DATA / "sites" / f"{site}.csv"), 0), ROWS)


def show(title: str, figures: dict[str, float]) -> None:
    print(f"{title:<46}", *(f"{name} {figures[name]:5.1f} " for name in SHOWN), flush=True)


def gain(scorer: ModuleType, rankers: Path, folder: Path) -> bool:
    """The folder holds no label. The answers of each round go in it as SITE-answers-1.jsonl and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    is_met = True
    for site, laboratory in LABORATORIES.items():
        lines = drawn(scorer, site)
        command = [sys.executable, ROOT / "manage.py", "suggest", "-v0", "--loinc", scorer.WIDE_ZIP]
        command += ["--ranker", rankers / f"without-{site}"]
        asking = ["--laboratory", laboratory, "--questions", folder / f"{site}-questions.jsonl"]
        asking += [part for path in sorted(folder.glob(f"{site}-answers-*.jsonl")) for part in ("--answers", path)]
        alone, asked = (
            scorer.run(shlex.join(map(str, arguments)), "suggest", lines, [])[0]
            for arguments in (command, command + asking)
        )
        before, after = (scorer.score_suggestions(lines, answers) for answers in (alone, asked))
        show(f"{site}, the engine alone", before)
        show("  with the answers", after)
        rights = [
            [answer["suggested_loinc"] == line["loinc"] for line, answer in zip(lines, answers, strict=True)]
            for answers in (alone, asked)
        ]
        changes = Counter(zip(*rights, strict=True))
        print(f"  rows gained {changes[False, True]}, rows lost {changes[True, False]}")
        is_met &= after["top1"] >= before["top1"] + GOAL and after["calibration"] <= before["calibration"]
    return is_met


@contextmanager
def llama_server(program: str, gguf: Path) -> Iterator[Service]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--threads", "1", "--parallel", "1", "--seed", "0"]
    # These suit a build without AVX, such as conda-forge's, which is slow at half precision.
    options += ["--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off", "--cache-ram", "0"]
    command = [program, "--model", str(gguf), "--ctx-size", "2048", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not _is_healthy(port):
                if server.poll() is not None:
                    sys.exit(f"{program} could not load {gguf}.")
                time.sleep(0.5)
            yield Service(f"http://127.0.0.1:{port}/v1", gguf.stem, timeout=1800)
        finally:
            server.terminate()


def _is_healthy(port: int) -> bool:
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
        return True
    return False


def ask(
    index: LoincIndex, suggester: Suggester, sitting: Sitting, lines: Sequence[Line]
) -> tuple[list[Prediction], dict[int, str]]:
    """The engine's own predictions, and the model's choice for each place where it gave one."""
    rows = [row_of(line | {"code": ""}) for line in lines]
    predictions, similar = suggester.suggest(rows), suggester.similar_mappings(rows)
    places = [place for place, prediction in enumerate(predictions) if is_worth_asking(prediction)]
    subjects = [Subject(rows[at], LABORATORIES[rows[at].site], similar=tuple(similar[at])) for at in places]
    questions = [
        write_question(index, subject, [candidate.code for candidate in predictions[at].candidates])
        for at, subject in zip(places, subjects, strict=True)
    ]
    results = consult(index, suggester, subjects, questions, sitting.ask)
    print(f"Asked about {len(places)} of {len(lines)} rows. {sitting.stopped}", flush=True)
    for fault, count in Counter(result.fault for result in results if result.fault).items():
        print(f"  No answer to {count}: {fault}")
    return predictions, {
        at: result.opinion.choice for at, result in zip(places, results, strict=True) if result.opinion
    }


def harm(scorer: ModuleType, rankers: Path, service: Service) -> bool:
    index, ranker = open_index(scorer.WIDE_ZIP, cache_folder()), Ranker.load(rankers / "without-mimic4")
    lines = drawn(scorer, "mimic4")
    first, later = lines[:DECISIONS], lines[DECISIONS:][:LATER_ROWS]
    history = [Example(row_of(line | {"code": ""}), line["loinc"], Trust.SINGLE) for line in first]

    def scored(title: str, some: list[Line], alone: list[Prediction], choices: dict[int, str], weight: float) -> float:
        weighed = [
            heed(index, row_of(line), prediction, choices[at], weight).prediction if at in choices else prediction
            for at, (line, prediction) in enumerate(zip(some, alone, strict=True))
        ]
        show(title, figures := scorer.score_suggestions(some, [*map(answer_of, weighed)]))
        return float(figures["top1"])

    with Sitting(service, DEFAULT_BUDGET, keep=lambda _, reply: print(reply, file=sys.stderr)) as sitting:
        alone, choices = ask(index, Suggester(index, [], ranker=ranker), sitting, first)
        scored("The first rows, the engine alone", first, alone, choices, 0)
        scored("  with the model at its starting weight", first, alone, choices, STARTING_WEIGHT)
        outcomes = [
            outcome_of(
                alone[at].suggestion, chances_of(alone[at]), choice, first[at]["loinc"], siblings_in(index, alone[at])
            )
            for at, choice in choices.items()
            if not heed(index, history[at].row, alone[at], choice, STARTING_WEIGHT).objection
        ]
        helped, hurt = sum(each.helped for each in outcomes), sum(each.hurt for each in outcomes)
        print(f"It helped {helped} and hurt {hurt} of {len(outcomes)} decisions.")
        print("Its weight after each ten of them:", *(fit_weight(outcomes[:n]) for n in range(10, len(outcomes), 10)))
        suggester = Suggester(index, history, train(index, history, ranker=ranker), ranker)
        alone, choices = ask(index, suggester, sitting, later)
    before = scored("Later rows, the engine alone", later, alone, choices, 0)
    scored("  with the model at its starting weight", later, alone, choices, STARTING_WEIGHT)
    after = scored(f"  at the site's weight of {fit_weight(outcomes)}", later, alone, choices, fit_weight(outcomes))
    print(f"Tokens: {sitting.tokens:,}")
    return not sitting.stopped and after >= before - 1


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench second_opinion", description=__doc__)
    parser.add_argument("part", choices=["gain", "harm"])
    parser.add_argument("path", type=Path, help="the folder of questions and answers, or the model's GGUF file")
    parser.add_argument("--llama-server", default="llama-server", metavar="PROGRAM")
    parser.add_argument("--scorer", type=Path, default=ROOT.parent / "shared" / "bench" / "score.py")
    parser.add_argument("--rankers", type=Path, default=ROOT / "build", help="the folder of without-SITE files")
    options = parser.parse_args()
    sites = LABORATORIES if options.part == "gain" else ["mimic4"]
    needed = [options.scorer, *(options.rankers / f"without-{site}" for site in sites)]
    if missing := [path for path in needed if not path.is_file()]:
        parser.error(f"{missing[0]} does not exist.")
    scorer = load_scorer(options.scorer)
    if options.part == "gain":
        sys.exit(not gain(scorer, options.rankers, options.path))
    if not shutil.which(options.llama_server):
        parser.error(f"{options.llama_server} was not found. Install llama.cpp, or give --llama-server.")
    with llama_server(options.llama_server, options.path) as service:
        sys.exit(not harm(scorer, options.rankers, service))


if __name__ == "__main__":
    main()
