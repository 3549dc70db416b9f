from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from catalogs.files.patient_results import open_results
from catalogs.files.summaries import FEWEST, summarize
from predictions.management import input_files, output_files
from predictions.management.progress import shown_progress


class Command(BaseCommand):
    help = "Reduce a patient-level results file to a row for each test, fit to upload. Needs no set-up and no database."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("input", type=Path, help="a result on each line; text of any size, which may be gzipped")
        parser.add_argument("--output", type=Path, required=True, metavar="OUT.csv")
        parser.add_argument("--site", default="", help="the site of rows that name none")
        input_files.add_read_arguments(parser, prefix="", title="where INPUT is not read rightly by itself")

    def handle(self, *args: Any, output: Path, **options: Any) -> None:
        path = options["input"]
        output_files.check_output(output, [path])
        with (
            shown_progress(quiet=not options["verbosity"]) as progress,
            input_files.reading(path, options, prefix="") as answers,
            open_results(path, answers) as results,
        ):
            header, rows = summarize(results, answers, lambda lines: progress("Reading results", lines, lines))
        output_files.write_csv(output, header, rows)
        self.say(f"Read {input_files.columns_used(results.header, results.columns)}.")
        for reason, count in results.skipped.items():
            self.say(f"Lines left out, {reason}: {count:,}. The first is line {results.first_skipped[reason]:,}.")
        if options["verbosity"]:
            withheld = sum(not row[header.index("share")] for row in rows)
            counted = "patients" if "patient" in results.columns else "results"
            self.say(f"Wrote {output}: {len(rows):,} tests, {withheld:,} with no figures (under {FEWEST} {counted}).")
            self.say("The test columns are copied as typed. Check that they name nobody before you upload the file.")

    def say(self, text: str) -> None:
        self.stderr.write(text, style_func=str)
