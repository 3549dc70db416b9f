"""A Celery worker, and the rounds that it makes beside its jobs."""

import socket
import warnings
from collections.abc import Sequence

from django.utils import timezone
from kombu.transport import sqlalchemy as embedded_broker

from mapping_workbench.celery import app
from mapping_workbench.jobs.models import Queue, Worker
from mapping_workbench.jobs.runner import HEARTBEAT_SECONDS, repeating
from mapping_workbench.jobs.services import sweep
from mapping_workbench.jobs.signals import tidying


def work(queues: Sequence[str]) -> None:
    # A second by default, and as a transport option it is passed on to SQLAlchemy, which refuses it.
    embedded_broker.Transport.polling_interval = 0.2
    # Celery's long warning to root would push the launcher's link off the screen. Messages are JSON, never pickle.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    _make_rounds(queues)
    with repeating(lambda: _make_rounds(queues), seconds=HEARTBEAT_SECONDS):
        # The engine uses every core by itself, so a worker needs no pool.
        worker = app.Worker(
            queues=list(queues),
            hostname=f"{'+'.join(queues)}@{socket.gethostname()}",
            pool_cls="solo",
            quiet=True,
            redirect_stdouts=False,
            without_heartbeat=True,
            without_gossip=True,
            without_mingle=True,
        )
        worker.start()


def _make_rounds(queues: Sequence[str]) -> None:
    for queue in queues:
        Worker.objects.update_or_create(queue=queue, defaults={"seen_at": timezone.now()})
    sweep()
    tidying.send_robust(Worker)
    tidy_embedded_broker()


def tidy_embedded_broker() -> None:
    """Create its tables and queues, and delete delivered messages, which it only hides."""
    with app.connection_for_write() as broker:
        if isinstance(broker.transport, embedded_broker.Transport):
            channel = broker.default_channel
            for queue in Queue.values:
                channel.queue_declare(queue)
            channel.session.query(channel.message_cls).filter_by(visible=False).delete()
            channel.session.commit()
