from celery import Celery
from celery.signals import setup_logging

app = Celery("mapping_workbench")
app.config_from_object("django.conf:settings", namespace="CELERY")


@setup_logging.connect
def keep_logging_as_set(**_: object) -> None:
    """While this is connected, Celery leaves logging to the settings."""
