"""Result summaries reach the engine alike from the database and from files."""

from catalogs.files.reader import ReadOptions, read_source_file
from catalogs.importing.uploads import import_file
from catalogs.loinc_releases.loading import load_release
from predictions.management import input_files
from predictions.predicting.engine_inputs import read_history

FILE = b"""term,count,p10,median,loinc
Sodium,300,135,140,2951-2
Glucose,100,,,2345-7
Creatinine,,,0.9,2160-0
WBC,,,,6690-2
"""
EXPECTED = {
    "Sodium": {"count": 300, "share": 75, "p10": 135, "median": 140},
    "Glucose": {"count": 100, "share": 25},
    "Creatinine": {"median": 0.9},
    "WBC": {},
}


def test_from_the_database(loinc_csv, terminologist):
    load_release(path=loinc_csv)
    import_file(user=terminologist, name="north.csv", content=FILE, site="north", use_codes=True)
    import_file(user=terminologist, name="south.csv", content=b"term,count\nSodium,9000\n", site="south")
    assert {example.row.term: dict(example.row.results) for example in read_history()} == EXPECTED


def test_from_files_where_a_term_in_two_of_them_counts_once():
    file = read_source_file(FILE, ReadOptions(site="north"))
    volumes = input_files.site_volumes([file, file])
    assert {record.term: dict(input_files.row_of(record, volumes).results) for record in file.records} == EXPECTED
