"""Every row of our tables, read without Django, and spelled alike for both databases."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from uuid import UUID

import psycopg
from psycopg.rows import dict_row

OURS = ("fleet_", "adepts_", "handoffs_")
SEARCHES = ("handoffs_search", "handoffs_entry_search")
OWN_OF_FTS5 = tuple(f"{table}_" for table in SEARCHES)


def by_id(rows):
    return {row.get("id") or row["rowid"]: row for row in rows}


def in_sqlite(path):
    tables = {}
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        definitions = database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
        for table, definition in definitions.fetchall():
            if not table.startswith(OURS) or table.startswith(OWN_OF_FTS5):
                continue
            columns = "rowid, *" if table in SEARCHES else "*"
            rows = database.execute(f"SELECT {columns} FROM {table}")
            tables[table] = by_id(with_json_read(dict(row), definition) for row in rows)
    return tables


def with_json_read(row, definition):
    for column, value in row.items():
        if value is not None and f'JSON_VALID("{column}")' in definition:
            row[column] = json.loads(value)
    return row


def in_postgresql(url):
    tables = {}
    with psycopg.connect(url, row_factory=dict_row) as database:
        for found in database.execute("SELECT tablename FROM pg_tables").fetchall():
            table = found["tablename"]
            if table.startswith(OURS):
                rows = database.execute(f"SELECT * FROM {table}")
                tables[table] = by_id(as_sqlite_spells_it(row) for row in rows)
    return tables


def as_sqlite_spells_it(row):
    for column, value in row.items():
        if isinstance(value, datetime):
            row[column] = str(value.astimezone(UTC).replace(tzinfo=None))
        elif isinstance(value, UUID):
            row[column] = value.hex
    return row


def of(service):
    if "DATABASE_URL" in service.env:
        return in_postgresql(service.env["DATABASE_URL"])
    return in_sqlite(service.home / "fleet.sqlite3")


def execute(service, statement):
    if "DATABASE_URL" in service.env:
        database = psycopg.connect(service.env["DATABASE_URL"], autocommit=True)
    else:
        database = sqlite3.connect(service.home / "fleet.sqlite3", isolation_level=None)
    with closing(database):
        database.execute(statement)
