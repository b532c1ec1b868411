from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from fleet.worker.host import Host


class Command(BaseCommand):
    help = "Serve this host's tmux sockets."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("sockets", nargs="*")

    def handle(self, *args: Any, **options: Any) -> None:
        Host(list(options["sockets"])).run()
