import csv
import io

from django.core.management import call_command

from catalogs.exports.formats import Choices
from catalogs.files.codebook import Codebook
from catalogs.files.reader import read_source_file
from catalogs.loinc_releases.omop_concepts import load_concepts
from catalogs.models import SourceTerm
from tests.catalogs.support import (
    CONCEPTS,
    GLUCOSE,
    SODIUM,
    answer,
    as_text,
    catalog,
    exported,
    rolled_back,
    send,
    term,
    upload,
)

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


def test_usagis_escapes_are_undone_but_another_files_backslashes_stay():
    names = [r'"Strip 5\", wide"', r"IgG\\new", r"Two\nlines", r'"Ends, so\\"']
    text = "sourceName,mappingStatus,conceptId\n" + "".join(f"{name},UNCHECKED,0\n" for name in names)
    records = read_source_file(text.encode()).records
    assert [record.term for record in records] == ['Strip 5", wide', "IgG\\new", "Two lines", "Ends, so\\"]
    assert not any(record.rejection for record in records)
    assert read_source_file(rb"term" + b"\n" + rb"IgG\\new").records[0].term == r"IgG\\new"


def test_a_frequency_of_minus_one_is_none():
    text = "sourceName,sourceFrequency,mappingStatus,conceptId\nA,-1,UNCHECKED,0\n"
    (record,) = read_source_file(text.encode()).records
    assert (record.result_count, record.note) == (None, "")


def test_a_word_that_usagi_never_writes_is_reported():
    text = "sourceName,mappingStatus,mappingType,equivalence,conceptId\n"
    text += "A,APPROVED.,MAPS_TO,EQUAL,11\nB,APPROVED,MAPS TO,EQUAL,11\nC,APPROVED,MAPS_TO,NARROW,11\n"
    records = read_source_file(text.encode(), None, Codebook(by_concept_id=lambda ids: {"11": GLUCOSE})).records
    assert [(record.label, record.note.partition(" is not one of Usagi's")[0]) for record in records] == [
        ("", "Its status “APPROVED.”"),
        ("", "Its type “MAPS TO”"),
        ("", "Its equivalence “NARROW”"),
    ]


def test_the_audit_command_gives_no_risk_to_a_target_that_it_cannot_look_up(release_zip, tmp_path):
    (source := tmp_path / "in.csv").write_text(SAVED, encoding="utf-8")
    call_command("audit", source, "--loinc", release_zip, "--match-names", "--output", tmp_path / "out.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text(encoding="utf-8-sig"))))
    assert [row["conceptName"] for row in rows if row["risk"]] == [SUGAR]
    assert "needs Athena's CONCEPT.csv" in rows[-1]["reason"]


def test_an_exported_source_to_concept_map_imports(loinc, admin, client_for, run_jobs):
    load_concepts(io.BytesIO(CONCEPTS.encode()))
    with rolled_back():
        rows = f"code,term,loinc\nGLU,Sugar,{GLUCOSE}\nX,Comment,EXCLUDED\n"
        upload(admin, rows, site="south", use_codes=True)
        table = exported(Choices("omop")) + b"OLD,0,south,Retired,13,LOINC,1970-01-01,2020-12-31,D\r\n"
    client = client_for(admin)
    answer(client, send(client, table), use_codes="yes")
    run_jobs()
    assert catalog() == {"Sugar": GLUCOSE, "Comment": None, "Retired": None}
    assert (term("Sugar").code, term("Sugar").site.name) == ("GLU", "south")
    assert "Concept 0" in term("Comment").upload_rows.get().note
