from importlib import import_module

from django.apps import AppConfig


class CatalogsConfig(AppConfig):
    name = "catalogs"

    def ready(self) -> None:
        import_module("catalogs.receivers")
