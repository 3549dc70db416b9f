from argparse import SUPPRESS
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from mapping_workbench.jobs.attached import attach
from mapping_workbench.jobs.models import Worker, WorkerQueue
from mapping_workbench.jobs.runner import run_claimed
from mapping_workbench.jobs.worker import work
from mapping_workbench.running.upgrade import require_upgraded


class Command(BaseCommand):
    help = "Run a Celery worker, which takes one job at a time. Start as many as you need."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--queue", choices=WorkerQueue.values, action="append", help="the default is every queue")
        parser.add_argument(
            "--attached", action="store_true", help="yield to the web server, and stop when standard input closes"
        )
        parser.add_argument("--check", action="store_true", help="only check that the queues have a living worker")
        parser.add_argument("--claimed", nargs=2, type=int, help=SUPPRESS)  # a job and its attempt, from another worker

    def handle(self, *args: Any, queue: list[str] | None, attached: bool, check: bool, **options: Any) -> None:
        queues = queue or WorkerQueue.values
        if check:
            require_upgraded()
            if unserved := [name for name in Worker.unserved_queues() if name in queues]:
                raise CommandError(f"No worker is running for: {', '.join(unserved)}.")
            return
        if attached:
            # Pages come first, then uploads, then training, and last a job that the training worker has set apart.
            attach(niceness=10 if queues == [WorkerQueue.TRAIN] else 5)
        if claimed := options["claimed"]:
            run_claimed(*claimed)
        else:
            work(queues)
