from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class WorkbenchConfig(AppConfig):
    name = "mapping_workbench"

    def ready(self) -> None:
        """Each app registers its kinds of job in tasks.py, and its answers to signals in receivers.py."""
        autodiscover_modules("tasks", "receivers")
