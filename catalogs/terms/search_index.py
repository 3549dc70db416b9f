"""The upkeep of PostgreSQL's trigram indexes of source terms."""

from django.db import connection


def merge_pending_entries(index: str = "terms_by_trigram") -> None:
    """Each change of a term adds to a list that every search reads whole, and that a writer must merge once it is full.

    Only the index's owner may merge it sooner.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT gin_clean_pending_list(oid) FROM pg_class "
                "WHERE oid = to_regclass(%s) AND pg_has_role(relowner, 'USAGE')",
                [index],
            )
