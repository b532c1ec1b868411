"""Writing many rows."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC
from enum import StrEnum
from itertools import chain, islice
from operator import itemgetter
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BooleanField, DateTimeField, Field, JSONField, Model
from django.db.models.base import ModelState

Row = TypeVar("Row", bound=Model)
ROWS_AT_ONCE = 20


def let_others_write() -> None:
    """Between two transactions. Another process only polls for SQLite's lock, and needs a gap."""
    time.sleep(0.02)


def insert(model: type[Model], rows: Sequence[Mapping[str, object]]) -> None:
    """Each row has the same keys, which name every column but an automatic id.

    `bulk_create` takes many times as long, which would be most of an import.
    """
    if not rows:
        return
    connection: Any = connections[DEFAULT_DB_ALIAS]
    fields = [field for field in model._meta.concrete_fields if field.attname in rows[0]]
    columns = [
        as_stored(field, list(map(itemgetter(field.attname), rows)), connection) for field in fields
    ]
    names = ", ".join(connection.ops.quote_name(str(field.column)) for field in fields)
    table = f"{model._meta.db_table} ({names})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in zip(*columns, strict=True):
                    copy.write_row(row)
            return
        # Most go many to a statement, since each statement waits its turn among Python's threads.
        # With OR FAIL, SQLite keeps no journal to undo just that one.
        statement = f"INSERT OR FAIL INTO {table} VALUES "
        places = f"({', '.join('%s' for _ in fields)})"
        values = zip(*columns, strict=True)
        groups = [[*chain(*islice(values, ROWS_AT_ONCE))] for _ in range(len(rows) // ROWS_AT_ONCE)]
        if groups:
            cursor.executemany(statement + ", ".join([places] * ROWS_AT_ONCE), groups)
        if rest := list(values):
            cursor.executemany(statement + places, rest)


def as_stored(field: "Field[Any, Any]", values: list[Any], connection: Any) -> list[Any]:
    """A column. SQLite's driver seeks an adapter for each value that is no plain str or int."""
    if isinstance(field, JSONField):
        return [
            None if each is None else field.get_db_prep_save(each, connection) for each in values
        ]
    if connection.vendor != "sqlite":
        return values
    if isinstance(field, DateTimeField):  # as Django writes them, in a third of the time
        texts = {at: at and str(at.astimezone(UTC)).removesuffix("+00:00") for at in set(values)}
        return list(map(texts.get, values))
    if isinstance(values[0], StrEnum):
        return list(map(str, values))
    return list(map(int, values)) if isinstance(field, BooleanField) and not field.null else values


def as_instance(model: type[Row], row: Mapping[str, object]) -> Row:
    """Of a row that was inserted, with its id. It is made as `pickle` would, for speed."""
    instance = model.__new__(model)
    state = ModelState()
    state.adding, state.db = False, DEFAULT_DB_ALIAS
    vars(instance).update(row, _state=state)
    return instance
