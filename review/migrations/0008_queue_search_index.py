"""On PostgreSQL with pg_trgm, an index for searching the queue by any part of a word, as the source terms have."""

from typing import Any

from django.db import migrations


def add_index(apps: Any, editor: Any) -> None:
    if editor.connection.vendor != "postgresql":
        return
    with editor.connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_extension WHERE extname = 'pg_trgm'")
        if cursor.fetchone():
            editor.execute(
                "CREATE INDEX queue_by_trigram ON predictions_queuedrow USING gin (search_text gin_trgm_ops)"
            )


def remove_index(apps: Any, editor: Any) -> None:
    editor.execute("DROP INDEX IF EXISTS queue_by_trigram")


class Migration(migrations.Migration):
    dependencies = [("review", "0007_cover_the_audit_queue")]
    operations = [migrations.RunPython(add_index, remove_index)]
