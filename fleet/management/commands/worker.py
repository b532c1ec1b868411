from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from fleet.models import Worker


class Command(BaseCommand):
    help = "Serve this host's tmux sockets."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("sockets", nargs="*")
        parser.add_argument("--check", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        if not options["check"]:
            from fleet.worker.host import Host  # Celery is slow to import, and a check needs none

            Host(list(options["sockets"])).run()
        elif not Worker.alive().filter(host=settings.FLEET_HOST).exists():
            raise CommandError(f"No worker is alive on {settings.FLEET_HOST}.")
