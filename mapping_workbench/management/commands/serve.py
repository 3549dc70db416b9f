from typing import Any

from django.core.management import BaseCommand, CommandParser

from mapping_workbench.running import server
from mapping_workbench.running.upgrade import upgrade
from mapping_workbench.storage import check_storage


class Command(BaseCommand):
    help = "Back up and migrate if there is need, then run the web server alone, for a team whose workers run apart."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the interface to listen on (default: %(default)s)")
        parser.add_argument("--port", type=int, default=8000, help="(default: %(default)s)")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        listener = server.listen(host, port)
        upgrade(self.stdout.write)
        check_storage()
        self.stdout.write("\n".join(server.way_in(server.address(listener))))
        self.stdout.flush()
        server.stop_on_signals()
        server.serve(listener)
