"""Backups are SQLite files on both stacks, so one of any age migrates forward and restores."""

from argparse import ArgumentParser
from itertools import islice
from typing import Any

from django.apps import apps
from django.core.management import BaseCommand, CommandError, call_command
from django.core.management.color import no_style
from django.db import connections, transaction
from django.db.models import Model

from fleet.models import Agent, Job, Send, Worker


def our_models() -> list[type[Model]]:
    labels = ("fleet", "adepts", "handoffs")
    return [model for label in labels for model in apps.get_app_config(label).get_models()]


def copy(source: str, target: str) -> None:
    """Copy one consistent moment of `source`, without blocking its writers."""
    reader = connections[source]
    begin = "BEGIN" if reader.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ"
    with reader.cursor() as cursor, transaction.atomic(using=target):
        cursor.execute(begin)
        for model in our_models():
            model._base_manager.using(target).all()._raw_delete(target)
        for model in our_models():
            rows = model._base_manager.using(source).iterator(chunk_size=200)
            while batch := list(islice(rows, 200)):
                model._base_manager.using(target).bulk_create(batch)
        cursor.execute("COMMIT")
        with connections[target].cursor() as writer:
            for statement in connections[target].ops.sequence_reset_sql(no_style(), our_models()):
                writer.execute(statement)


class Command(BaseCommand):
    help = "Copy the database to or from FLEET_BACKUP_FILE. Use `fleet backup` and `fleet restore`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("direction", choices=["backup", "restore"])

    def handle(self, *args: Any, **options: Any) -> None:
        backup = connections["backup"]
        if options["direction"] == "backup":
            call_command("migrate", database="backup", verbosity=0)
            copy("default", "backup")
        else:
            if Agent._meta.db_table not in backup.introspection.table_names():
                raise CommandError("That file is not a backup of Fleet Handoffs.")
            for alias in ("backup", "default"):
                call_command("migrate", database=alias, verbosity=0)
            self.restore()
        backup.close()

    @transaction.atomic
    def restore(self) -> None:
        kept = (model for model in our_models() if model.__name__ in ("Agent", "Snapshot"))
        if any(model._base_manager.exists() for model in kept):
            raise CommandError("The database is not empty. Restore into a new one.")
        copy("backup", "default")
        for send in Send.objects.filter(state__in=Send.OPEN):
            why = "It was open at the backup, so it may have been typed since."
            send.move(Send.State.FAILED, "restored", why)
        Job.objects.all().delete()
        Worker.objects.all().delete()
