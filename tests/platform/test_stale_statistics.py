from django.db import connection, transaction

from catalogs.importing.uploads import import_file
from catalogs.loinc_releases.loading import load_release
from review.demo.catalog import write_loinc_csv

ROWS = 300


def test_an_import_corrects_a_planner_that_believes_its_tables_empty(terminologist, tmp_path):
    write_loinc_csv(tmp_path / "Loinc.csv")
    load_release(path=tmp_path / "Loinc.csv")
    content = "\n".join(["term,loinc", *(f"Sodium {number},2951-2" for number in range(ROWS))]).encode()

    def import_rows():
        return import_file(user=terminologist, name="rows.csv", content=content, site="north", use_codes=True)

    with transaction.atomic():
        import_rows()
        transaction.set_rollback(True)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
        assert import_rows().mapped_count == ROWS
        if connection.vendor == "postgresql":  # SQLite keeps no statistics of an empty table
            cursor.execute(
                "SELECT reltuples FROM pg_class WHERE relname IN ('catalogs_mapping', 'catalogs_sourceterm')"
            )
            assert cursor.fetchall() == [(ROWS,), (ROWS,)]
