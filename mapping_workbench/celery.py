from celery import Celery
from celery.signals import setup_logging
from kombu.exceptions import OperationalError

app = Celery("mapping_workbench")
app.config_from_object("django.conf:settings", namespace="CELERY")


@setup_logging.connect
def keep_logging_as_set(**_: object) -> None:
    """While this is connected, Celery leaves logging to the settings."""


def broker_answers() -> bool:
    try:
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
    except OperationalError:
        return False
    return True
