"""Room for the 10,000 rows of a bulk acceptance to wait outside the search index. See terms/search_index.py."""

from typing import Any

from django.db import migrations


def widen(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute("ALTER INDEX IF EXISTS terms_by_trigram SET (gin_pending_list_limit = 16384)")  # kB


class Migration(migrations.Migration):
    dependencies = [("catalogs", "0007_first_releases_and_withdrawals")]
    operations = [migrations.RunPython(widen, migrations.RunPython.noop)]
