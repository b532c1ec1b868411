from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from fleet import access
from fleet.access import own_token
from fleet.home import home, make_private, write_file
from fleet.management import home_database
from fleet.management.database import require_migrated
from fleet.management.migrating import migrate
from fleet.models import Role, User


class Command(BaseCommand):
    help = "Migrate, and leave an operator's credential in FLEET_HOME for the `fleet` command."
    requires_system_checks = ()  # they would import every view

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--check", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        if options.get("check"):
            require_migrated()
            return
        home_database.refuse_unless_this_homes()
        home_database.remember()
        migrate()
        make_private()
        ignore_file = home() / ".gitignore"  # many people keep their home folder in git
        if not ignore_file.exists():
            write_file(ignore_file, "*\n")
        secret = own_token.read()
        if not access.identify(secret):
            operators = User.objects.filter(role=Role.OPERATOR, is_active=True).order_by("pk")
            _, secret = access.mint(operators.first() or User.objects.create_superuser("operator"))
        own_token.write(secret)
