import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, call_command

from fleet import access
from fleet.home import write_file
from fleet.management.database import require_migrated
from fleet.models import Role, User


def stored_token(path: Path) -> str:
    """Nothing if the file is missing or damaged, so that it is written anew."""
    try:
        return str(json.loads(path.read_bytes())["token"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return ""


def first_operator() -> User:
    operators = User.objects.filter(role=Role.OPERATOR, is_active=True).order_by("pk")
    return operators.first() or User.objects.create_superuser("operator")


class Command(BaseCommand):
    help = "Migrate, and leave an operator's credential in FLEET_HOME for the `fleet` command."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--check", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        if options.get("check"):
            require_migrated()
            return
        call_command("migrate", verbosity=0)
        path = settings.FLEET_HOME / "client.json"
        secret = stored_token(path)
        if not access.identify(secret):
            _, secret = access.mint(first_operator())
        write_file(path, json.dumps({"url": settings.FLEET_URL, "token": secret}))
