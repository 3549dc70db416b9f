from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from mapping_workbench.accounts.models import User


class Command(BaseCommand):
    help = "Fill the demo installation with made-up sites, unless it is filled already. `run --demo` calls this."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.DEMO:
            raise CommandError("Made-up data goes only into the demo installation. Start that with `run --demo`.")
        if User.objects.exists():
            return
        from review.demo.story import DemoError, load_demo  # late, since every later start has nothing to do

        try:
            load_demo(self.stdout.write)
        except DemoError as error:
            raise CommandError(f"The demo could not be made, and nothing was kept. {error}") from error
