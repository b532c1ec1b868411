import json
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, call_command

from fleet import access
from fleet.home import write_file
from fleet.models import Role, User


class Command(BaseCommand):
    help = "Migrate, and leave an operator's credential in FLEET_HOME for the `fleet` command."

    def handle(self, *args: Any, **options: Any) -> None:
        call_command("migrate", verbosity=0)
        path = settings.FLEET_HOME / "client.json"
        secret = json.loads(path.read_text())["token"] if path.exists() else ""
        if not access.identify(secret):
            operators = User.objects.filter(role=Role.OPERATOR, is_active=True).order_by("pk")
            user = operators.first() or User.objects.create_superuser("operator")
            _, secret = access.mint(user)
        write_file(path, json.dumps({"url": settings.FLEET_URL, "token": secret}))
