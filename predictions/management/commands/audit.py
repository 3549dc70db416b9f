from pathlib import Path
from typing import Any

from django.core.management import CommandError

from catalogs.files.labels import is_not_applicable
from catalogs.files.layouts import layout_of
from catalogs.files.numbers import is_missing
from catalogs.files.reader import Record, SourceFile
from mapping_workbench.common.progress import Progress
from predictions.engine.audit.auditor import audit
from predictions.engine.audit.risk import SUSPECT_FROM
from predictions.engine.records import Example
from predictions.management.engine_command import Answers, EngineCommand, Inputs


class Command(EngineCommand):
    help = "Say how likely each LOINC code of a file is to be wrong, with no set-up and no database."
    input_help = "a file of source terms and their LOINC codes"
    columns = ("risk", "suggested_loinc", "suggested_name", "reason")

    def read_input(self, path: Path, options: dict[str, Any]) -> SourceFile:
        source = super().read_input(path, options)
        if "loinc" not in source.columns:
            raise CommandError(f"{path}: no column holds LOINC codes. Use --column loinc=HEADING.")
        return source

    def answer(self, inputs: Inputs, progress: Progress) -> Answers:
        source, index, history, ranker = inputs.source, inputs.index, inputs.history, inputs.ranker
        column, layout = source.columns["loinc"], layout_of(source.header)
        # A concept that cannot be looked up is no mistyped code.
        is_typed = not (layout.is_omop_based and source.header[column] == layout.label)
        labels = [_label(record, record.cells[column] if is_typed else "") for record in source.records]
        labelled = list(zip(source.records, labels, strict=True))
        mappings = [Example(inputs.row_of(record), label) for record, label in labelled if label]
        findings = audit(index, mappings, history, ranker=ranker, progress=progress)

        in_order = iter(findings)
        answers: list[tuple[str, ...]] = []
        for record, label in labelled:
            if not label:
                answers.append(("", "", "", record.rejection or record.note or "The row has no code to audit."))
                continue
            found = next(in_order)
            reason = found.explanation if record.label else record.note or found.explanation
            answers.append((f"{found.risk:.4f}", found.suggestion, inputs.name_of(found.suggestion), reason))
        suspect, left_out = sum(found.risk >= SUSPECT_FROM for found in findings), len(labels) - len(mappings)
        return Answers(answers, f"{suspect:,} of {len(mappings):,} mappings are suspect; {left_out:,} rows have none.")


def _label(record: Record, typed: str) -> str:
    """A mistyped code is a wrong mapping too, so it is audited as it was typed."""
    if record.rejection:
        return ""
    if record.label:
        return record.training_label
    return "" if is_missing(typed) or is_not_applicable(typed) else typed
