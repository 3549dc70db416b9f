from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from catalogs.loinc.arrays import ArrayFileError
from catalogs.loinc.index import LoincIndex
from predictions.engine.ranker import Ranker
from predictions.engine.records import Lane, Prediction
from predictions.engine.suggester import Suggester
from predictions.management import batch

COLUMNS = ("suggested_loinc", "suggested_name", "confidence", "lane", "reason", "candidates")


class Command(BaseCommand):
    help = "Suggest a LOINC code for each row of a file, with no set-up and no database."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("input", type=Path, help="a file of source terms")
        parser.add_argument("--loinc", type=Path, required=True, metavar="ZIP", help="the LOINC zip, or Loinc.csv")
        parser.add_argument(
            "--history", type=Path, action="append", default=[], metavar="FILE", help="mapped terms to learn from"
        )
        parser.add_argument("--output", type=Path, required=True, metavar="OUT.csv")
        parser.add_argument("--ranker", type=Path, metavar="FILE", help="ranker weights other than the shipped ones")
        parser.add_argument("--site", default="", help="the site of rows that name none")
        batch.add_read_arguments(parser, prefix="", title="where INPUT is not read rightly by itself")
        batch.add_read_arguments(parser, prefix="history-", title="the same for the history files")

    def handle(self, *args: Any, output: Path, loinc: Path, history: list[Path], **options: Any) -> None:
        batch.check_output(output, filter(None, [options["input"], loinc, options["ranker"], *history]))
        source = batch.read_file(options["input"], options, prefix="")
        mapped = [(path, batch.read_file(path, options, prefix="history-")) for path in history]
        ranker = _ranker(options["ranker"])
        with batch.shown_progress(quiet=not options["verbosity"]) as progress:
            progress("Opening LOINC (the first time, it is indexed)", 0, 0)
            index = batch.load_index(loinc)
            volumes = batch.site_volumes([*(file for _, file in mapped), source])
            examples = batch.examples_of(mapped, index, volumes, self.say)
            model = None
            if examples:
                from predictions.engine.training import train  # scikit-learn takes a second to import

                model = train(index, examples, ranker=ranker, progress=progress)
            rows = [batch.row_of(record, volumes) for record in source.records if not record.rejection]
            predictions = Suggester(index, examples, model, ranker).suggest(rows, progress)

        in_order = iter(predictions)
        answers = (
            ("", "", "0", Lane.TRIAGE, record.rejection, "") if record.rejection else _answer(next(in_order), index)
            for record in source.records
        )
        batch.write_answers(output, source, COLUMNS, answers)
        if options["verbosity"]:
            ready, unread = sum(each.lane == Lane.READY for each in predictions), len(source.records) - len(rows)
            self.say(f"Wrote {output}: {ready:,} ready, {len(rows) - ready:,} for triage, {unread:,} not usable.")
            if model and model.report.note:
                self.say(model.report.note)

    def say(self, text: str) -> None:
        self.stderr.write(text, style_func=str)


def _ranker(path: Path | None) -> Ranker:
    try:
        return Ranker.load(path)
    except ArrayFileError as error:
        raise CommandError(f"{path or 'The shipped ranker'}: {error}") from error


def _answer(prediction: Prediction, index: LoincIndex) -> tuple[str, ...]:
    place = index.position.get(prediction.suggestion)
    return (
        prediction.suggestion,
        "" if place is None else index.column("long_name")[place],
        f"{prediction.confidence:.4f}",
        prediction.lane,
        prediction.explanation,
        " ".join(candidate.code for candidate in prediction.candidates),
    )
