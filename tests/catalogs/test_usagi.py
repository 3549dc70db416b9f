import io

from django.core.management import call_command

from catalogs.files.codebook import Codebook
from catalogs.files.reader import read_source_file
from catalogs.models import SourceTerm
from catalogs.services.concepts import load_concepts
from tests.catalogs.support import CONCEPTS, GLUCOSE, SODIUM, answer, as_text, catalog, send, term, upload

SUGAR = "Glucose [Mass/volume] in Serum or Plasma"
HEADER = [
    *("sourceCode", "sourceName", "sourceFrequency", "ADD_INFO:unit", "ADD_INFO:loinc", "mappingStatus", "equivalence"),
    *("statusSetBy", "statusSetOn", "conceptId", "conceptName", "mappingType", "comment"),
]
TARGETS = [
    ("Equal", "APPROVED", "EQUAL", 8554, "percent", "MAPS_TO_UNIT"),
    ("Equal", "APPROVED", "EQUAL", 11, SUGAR, "MAPS_TO"),
    ("Narrower", "APPROVED", "NARROWER", 13, "An old name", "EVENT"),
    ("Wider", "APPROVED", "WIDER", 13, "An old name", "MAPS_TO"),
    ("Unchecked", "UNCHECKED", "UNREVIEWED", 11, SUGAR, "MAPS_TO"),
    ("Flagged", "FLAGGED", "UNMATCHED", 0, "Unmapped", "MAPS_TO"),
    ("Unmatched", "APPROVED", "UNMATCHED", 0, "Unmapped", "MAPS_TO"),
    ("Nothing", "APPROVED", "UNREVIEWED", 0, "Unmapped", "MAPS_TO"),
    ("Two", "APPROVED", "EQUAL", 11, "An old name", "MAPS_TO"),
    ("Two", "APPROVED", "EQUAL", 13, "An old name", "MAPS_TO"),
    ("Snomed", "APPROVED", "EQUAL", 16, "Blood sugar", "MAPS_TO"),
]
SAVED = as_text([HEADER]) + as_text(
    [name[:2], name, 7, "g", SODIUM, status, equivalence, "mapper", 1700000000000, *target, "Why"]
    for name, status, equivalence, *target in TARGETS
)


def mapped():
    return {name: code for name, code in catalog().items() if code}


def test_only_approved_targets_of_the_test_itself_become_mappings(loinc, terminologist):
    load_concepts(io.BytesIO(CONCEPTS.encode()))
    upload(terminologist, SAVED, use_codes=True)
    assert mapped() == {"Equal": GLUCOSE, "Narrower": SODIUM, "Wider": SODIUM, "Unmatched": "EXCLUDED"}
    assert [term(name).mapping.equivalence for name in ("Equal", "Narrower", "Wider")] == [
        "exact",
        "broader",
        "inexact",
    ]
    assert term("Unmatched").mapping.exclusion_reason == "no_suitable_code"
    assert term("Equal").mapping.origin == {"decided_by": "mapper", "decided_at": "2023-11-14T22:13:20+00:00"}
    assert (term("Equal").unit, term("Equal").context) == ("g", {"comment": "Why"})
    assert list(SourceTerm.objects.values_list("count", flat=True)) == [7] * 9


def test_without_the_vocabulary_names_are_matched_only_once_confirmed(loinc, client_for, run_jobs):
    client = client_for("terminologist")
    for confirmed, expected in (("no", {}), ("yes", {"Equal": GLUCOSE})):
        page = send(client, SAVED)
        asked = answer(client, page, use_codes="yes").text
        assert ("1 has exactly the name" in asked, "Answer this before you import" in asked) == (True, True)
        answer(client, page, use_codes="yes", match_names=confirmed)
        run_jobs()
        assert mapped() == {"Unmatched": "EXCLUDED"} | expected


def test_the_export_for_review_needs_no_vocabulary():
    header = "sourceCode,sourceName,Mapping Status,targetConceptId,targetVocabularyId,Target Concept Code\n"
    rows = f"1,A,APPROVED,11,LOINC,{GLUCOSE}\n2,B,UNCHECKED,11,LOINC,{GLUCOSE}\n3,C,APPROVED,16,Local,{GLUCOSE}\n"
    records = read_source_file((header + rows).encode()).records
    assert [(record.code, record.label) for record in records] == [("1", GLUCOSE), ("2", ""), ("3", "")]
    assert "not from LOINC" in records[2].note


def test_a_batch_command_learns_from_a_save_file_only_when_told_to_match_names(release_zip, tmp_path):
    (history := tmp_path / "history.csv").write_text(SAVED, encoding="utf-8")
    (source := tmp_path / "in.csv").write_text("term\nEqual\n", encoding="utf-8")

    def remarks(*flags):
        said = io.StringIO()
        files = ["--loinc", release_zip, "--history", history, "--output", tmp_path / "out.csv"]
        call_command("suggest", source, *files, *flags, stdout=said, stderr=said)
        return said.getvalue()

    assert f"has the name of {GLUCOSE}" in remarks()
    assert f"{GLUCOSE} was found by its name" in remarks("--match-names")


def test_numbers_that_a_spreadsheet_formatted_are_read_and_a_rounded_time_is_reported():
    text = "sourceName;mappingStatus;statusSetOn;conceptId\n"
    text += "A;APPROVED;1.612.345.678.901;3004501.0\nB;APPROVED;1,61235E+12;3,004,501\n"
    codebook = Codebook(by_concept_id=lambda ids: {"3004501": GLUCOSE})
    formatted, rounded = read_source_file(text.encode(), None, codebook).records
    assert (formatted.label, formatted.details["decided_at"], formatted.note) == (
        GLUCOSE,
        "2021-02-03T09:47:58+00:00",
        "",
    )
    assert (rounded.label, "decided_at" in rounded.details, "1,61235E+12" in rounded.note) == (GLUCOSE, False, True)
