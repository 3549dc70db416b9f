"""On PostgreSQL, an index for searching source terms by any part of a word. SQLite has nothing like it."""

from typing import Any

from django.db import DatabaseError, migrations, transaction


def add_index(apps: Any, editor: Any) -> None:
    if editor.connection.vendor != "postgresql":
        return
    try:
        with transaction.atomic(using=editor.connection.alias):
            editor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
    except DatabaseError:
        return  # not installed, or not allowed: searches then read the whole table
    editor.execute(
        "CREATE INDEX terms_by_trigram ON catalogs_sourceterm USING gin (search_text gin_trgm_ops) WHERE is_visible"
    )


def remove_index(apps: Any, editor: Any) -> None:
    editor.execute("DROP INDEX IF EXISTS terms_by_trigram")


class Migration(migrations.Migration):
    dependencies = [("catalogs", "0001_initial")]
    operations = [migrations.RunPython(add_index, remove_index)]
