"""Backups are SQLite files on both stacks, so one of any age migrates forward and restores."""

from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import connections, transaction

from fleet.home import make_private
from fleet.management import copying, home_database
from fleet.management.database import migrate_backup, refuse_if_newer, require_migrated
from fleet.management.migrating import migrate
from fleet.models import Agent, Change, Worker
from handoffs.models import Snapshot


def refuse_unless_empty() -> None:
    tables = connections["default"].introspection.table_names()
    for model in (Agent, Snapshot):
        if model._meta.db_table in tables and model._base_manager.exists():
            raise CommandError("The database is not empty. Restore into a new one.")


class Command(BaseCommand):
    help = "Copy the database to or from FLEET_BACKUP_FILE. Use `fleet backup` and `fleet restore`."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("direction", choices=["backup", "restore"])

    def handle(self, *args: Any, **options: Any) -> None:
        if options["direction"] == "backup":
            require_migrated()
            refuse_if_newer("default", "the database")
            copying.back_up()
        else:
            migrate_backup()
            home_database.refuse_if_foreign()
            refuse_unless_empty()  # before a refusal would have migrated it
            migrate()
            make_private()
            self.restore()
            home_database.remember()
        connections["backup"].close()

    @transaction.atomic
    def restore(self) -> None:
        from fleet.service import restoring  # slow to import, and a backup needs neither
        from handoffs.memory import gates

        refuse_unless_empty()
        copying.copy_rows("backup", "default")
        stopped = restoring.stop_open_work()
        gates.copy_again()
        Worker.objects.all().delete()
        Change.objects.all().delete()
        counts = [f"{kind}: {count}" for kind, count in stopped.items() if count]
        if counts:
            self.stderr.write(f"Stopped what was open at the backup ({', '.join(counts)}).", str)
        self.stderr.write("Recovery leaves each agent alone until it is prompted or started.", str)
