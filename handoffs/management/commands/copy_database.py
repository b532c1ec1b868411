"""Backups are SQLite files on both stacks, so one of any age migrates forward and restores."""

from argparse import ArgumentParser
from itertools import islice
from typing import Any

from django.apps import apps
from django.core.management import BaseCommand, CommandError, call_command
from django.core.management.color import no_style
from django.db import connections, transaction

from fleet.home import make_private
from fleet.management import home_database
from fleet.management.database import OUR_APPS, migrate_backup, refuse_if_newer, require_migrated
from fleet.models import Agent, Change, Revision, Worker
from fleet.service import restoring
from handoffs.memory import gates
from handoffs.models import Snapshot

BATCH = 200


def copy(source: str, target: str) -> None:
    """Copy one consistent moment of `source`, without blocking its writers."""
    ours = [model for label in OUR_APPS for model in apps.get_app_config(label).get_models()]
    # The log of changes and the revisions are about one database.
    models = [model for model in ours if model not in (Change, Revision)]
    reader, writer = connections[source], connections[target]
    begin = "BEGIN" if reader.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ"
    with reader.cursor() as reading, transaction.atomic(using=target), writer.cursor() as writing:
        reading.execute(begin)
        for model in models:
            model._base_manager.using(target).all()._raw_delete(target)
        for model in models:
            rows = model._base_manager.using(source).iterator(chunk_size=BATCH)
            while batch := list(islice(rows, BATCH)):
                model._base_manager.using(target).bulk_create(batch)
        reading.execute("COMMIT")
        # The rows came with their ids, which PostgreSQL's sequences know nothing of.
        for statement in writer.ops.sequence_reset_sql(no_style(), models):
            writing.execute(statement)


def refuse_unless_empty() -> None:
    tables = connections["default"].introspection.table_names()
    for model in (Agent, Snapshot):
        if model._meta.db_table in tables and model._base_manager.exists():
            raise CommandError("The database is not empty. Restore into a new one.")


class Command(BaseCommand):
    help = "Copy the database to or from FLEET_BACKUP_FILE. Use `fleet backup` and `fleet restore`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("direction", choices=["backup", "restore"])

    def handle(self, *args: Any, **options: Any) -> None:
        if options["direction"] == "backup":
            require_migrated()
            refuse_if_newer("default", "the database")
            call_command("migrate", database="backup", verbosity=0)
            copy("default", "backup")
        else:
            migrate_backup()
            home_database.refuse_if_foreign()
            refuse_unless_empty()  # before a refusal would have migrated it
            call_command("migrate", verbosity=0)
            make_private()
            self.restore()
            home_database.remember()
        connections["backup"].close()

    @transaction.atomic
    def restore(self) -> None:
        refuse_unless_empty()
        copy("backup", "default")
        stopped = restoring.stop_open_work()
        gates.copy_again()
        Worker.objects.all().delete()
        Change.objects.all().delete()
        counts = [f"{kind}: {count}" for kind, count in stopped.items() if count]
        if counts:
            self.stderr.write(f"Stopped what was open at the backup ({', '.join(counts)}).", str)
        self.stderr.write("Recovery leaves each agent alone until it is prompted or started.", str)
