"""Copying one consistent moment of a database, in a fixed memory and without blocking its writers."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.contrib.sessions.models import Session as BrowserSession
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper as Database
from django.db.models import DateTimeField, Model, UUIDField

from fleet.changes import triggers
from fleet.client import progress
from fleet.management.database import OUR_APPS
from fleet.management.migrating import migrate
from fleet.models import Change, Revision

Rows = list[Any]
BATCH = 200
ABOUT_ONE_DATABASE = (BrowserSession, Change, Revision)


def back_up() -> None:
    if connection.vendor != "sqlite":
        migrate("backup")
        copy_rows("default", "backup")
        return
    with progress.working("Backing up"), connection.cursor() as database:
        database.execute("VACUUM INTO %s", [str(connections["backup"].settings_dict["NAME"])])
        triggers.keep_only({}, "backup")
        for model in ABOUT_ONE_DATABASE:
            model._base_manager.using("backup").all()._raw_delete("backup")


def copy_rows(source: str, target: str) -> None:
    """Both are migrated, and at least one is SQLite."""
    ours = [model for label in OUR_APPS for model in apps.get_app_config(label).get_models()]
    models = [model for model in ours if model not in ABOUT_ONE_DATABASE]
    reader, writer = connections[source], connections[target]
    begin = "BEGIN" if reader.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ"
    with (
        progress.working("Copying") as work,
        reader.cursor() as reading,
        transaction.atomic(using=target),
        writer.cursor() as writing,
    ):
        reading.execute(begin)
        work.total = sum(model._base_manager.using(source).count() for model in models)
        for model in models:
            model._base_manager.using(target).all()._raw_delete(target)
        for model in models:
            for rows in batches(reader, model):
                write(
                    writer,
                    model,
                    rows if reader.vendor == "sqlite" else for_sqlite(writer, model, rows),
                )
                work.done += len(rows)
        reading.execute("COMMIT")
        # The rows came with their ids, which PostgreSQL's sequences know nothing of.
        for statement in writer.ops.sequence_reset_sql(no_style(), models):
            writing.execute(statement)


def columns_of(model: type[Model]) -> str:
    return ", ".join(f'"{field.column}"' for field in model._meta.concrete_fields)


def batches(reader: Database, model: type[Model]) -> Iterator[Rows]:
    """As the driver gives them. Making a model of each row would take ten times as long."""
    with reader.chunked_cursor() as cursor:
        cursor.execute(f"SELECT {columns_of(model)} FROM {model._meta.db_table} ORDER BY 1")
        while rows := cursor.fetchmany(BATCH):
            yield rows


def for_sqlite(writer: Database, model: type[Model], rows: Rows) -> Rows:
    """It keeps times and UUIDs as text. PostgreSQL reads that text as it is."""
    columns = [
        [field.get_db_prep_value(value, writer, prepared=True) for value in values]
        if isinstance(field, DateTimeField | UUIDField)
        else values
        for field, values in zip(model._meta.concrete_fields, zip(*rows, strict=True), strict=True)
    ]
    return list(zip(*columns, strict=True))


def write(writer: Database, model: type[Model], rows: Rows) -> None:
    table = f"{model._meta.db_table} ({columns_of(model)})"
    with writer.cursor() as cursor:
        if writer.vendor == "sqlite":
            cursor.executemany(
                f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(rows[0]))})", rows
            )
            return
        with writer.wrap_database_errors, cursor.copy(f"COPY {table} FROM STDIN") as stream:
            for row in rows:
                stream.write_row(row)
