import os
import sys
import webbrowser
from contextlib import suppress
from typing import Any

import django
from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from mapping_workbench.cli import use_settings

HOST, USUAL_PORT = "127.0.0.1", 8000


class Command(BaseCommand):
    help = "Start the workbench on this machine: migrate, then run the web server and the workers until Ctrl-C."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--demo", action="store_true", help="open the demo, which keeps its own made-up data")
        parser.add_argument("--port", type=int, help=f"the default is {USUAL_PORT}, or a free one if that is taken")
        parser.add_argument("--no-browser", action="store_true", help="print the address without opening it")

    def handle(self, *args: Any, demo: bool, port: int | None, no_browser: bool, **options: Any) -> None:
        os.environ["WORKBENCH_DEMO"] = str(demo)
        use_settings()
        django.setup()
        with suppress(KeyboardInterrupt):
            self.launch(port, open_browser=not no_browser and _has_screen())
        self.stdout.write("Stopped.")

    def launch(self, port: int | None, *, open_browser: bool) -> None:
        from mapping_workbench.running import launcher, server  # they need the settings

        server.stop_on_signals()
        with launcher.sole_launcher():
            try:
                listener = server.listen(HOST, USUAL_PORT if port is None else port)
            except CommandError:
                if port is not None:
                    raise
                listener = server.listen(HOST, 0)
            self.stdout.write(f"Data folder: {settings.DATA_DIR}")
            launcher.prepare(self.stdout.write)
            with launcher.workers():
                address = server.address(listener)
                invitation, link = server.way_in(address)
                self.stdout.write(f"Mapping Workbench is running at {address}/ (Ctrl-C stops it).")
                self.stdout.write(f"{invitation}\n\n    {link}\n\n")
                self.stdout.flush()
                if open_browser:
                    webbrowser.open(link)
                server.serve(listener)


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser over the launcher's own output."""
    graphical = sys.platform in ("darwin", "win32") or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ))
    return graphical and sys.stdout.isatty()
