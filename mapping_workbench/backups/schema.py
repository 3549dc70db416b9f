"""Which migrations a database has had, and moving it to another set of them."""

from collections.abc import Collection

from django.apps.registry import Apps
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor

# Sessions, failed sign-ins and Django's own bookkeeping. Their tables are never carried over, so any version will do.
LIBRARY_APPS = {"auth", "axes", "contenttypes", "sessions"}


class Schema:
    """A database's migrations as they stood when this was made, named like `catalogs.0001_initial`."""

    def __init__(self, database: BaseDatabaseWrapper) -> None:
        self._executor = MigrationExecutor(database)
        self._loader = loader = self._executor.loader
        every = self._executor.migration_plan(loader.graph.leaf_nodes(), clean_start=True)
        self._known = {str(migration): migration for migration, _ in every}
        recorded = {f"{app}.{name}" for app, name in loader.applied_migrations}
        squashed = {f"{app}.{name}" for migration, _ in every for app, name in migration.replaces}
        self.pending = [name for name in self._known if name not in recorded]
        self.applied = sorted(name for name in recorded - squashed if _is_ours(name))

    def unknown(self, names: Collection[str]) -> list[str]:
        """Those that only a newer version of the workbench has."""
        return [name for name in names if name not in self._known]

    def models(self, names: Collection[str]) -> Apps:
        """The models as they were after these migrations."""
        nodes = [(migration.app_label, migration.name) for name, migration in self._known.items() if name in names]
        return self._loader.project_state(nodes).apps

    def move_to(self, names: Collection[str]) -> None:
        """Apply and take back our migrations until the database has had exactly these."""
        ours = [(name, migration) for name, migration in self._known.items() if _is_ours(name)]
        surplus = [(migration, True) for name, migration in ours if name in self.applied and name not in names]
        lacking = [(migration, False) for name, migration in ours if name not in self.applied and name in names]
        for plan in filter(None, (surplus[::-1], lacking)):
            MigrationExecutor(self._executor.connection).migrate(targets=[], plan=plan)


def _is_ours(name: str) -> bool:
    return name.partition(".")[0] not in LIBRARY_APPS
