"""Writing many rows."""

import time
from collections.abc import Mapping, Sequence
from operator import itemgetter

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import DateTimeField, JSONField, Model


def let_others_write() -> None:
    """Between two transactions. Another process only polls for SQLite's lock, and needs a gap."""
    time.sleep(0.02)


def insert(model: type[Model], rows: Sequence[Mapping[str, object]]) -> None:
    """Each row has the same keys, which name every column but an automatic id.

    `bulk_create` takes seven times as long, which is most of an import.
    """
    if not rows:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    fields = [field for field in model._meta.concrete_fields if field.attname in rows[0]]
    columns = []
    for field in fields:
        values = list(map(itemgetter(field.attname), rows))
        if isinstance(field, DateTimeField | JSONField) and values.count(values[0]) == len(values):
            values = [field.get_db_prep_save(values[0], connection)] * len(values)
        elif isinstance(field, DateTimeField | JSONField):
            values = [field.get_db_prep_save(value, connection) for value in values]
        columns.append(values)
    names = ", ".join(connection.ops.quote_name(str(field.column)) for field in fields)
    places = ", ".join("%s" for _ in fields)
    statement = f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({places})"
    with connection.cursor() as cursor:
        cursor.executemany(statement, list(zip(*columns, strict=True)))
