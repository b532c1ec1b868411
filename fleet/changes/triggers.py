"""Having the database write the log of changes.

No write can then be forgotten, and none costs a second statement or commit. The triggers are in
no migration, since SQLite loses them whenever a migration rebuilds their table. They are dropped
before `migrate` and made after it. Each is named by its own text, so a current one is left alone.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.migrations.executor import MigrationExecutor

from fleet.changes import sources
from fleet.changes.sources import Source

PREFIX = "fleet_change_"
INSERT = """
    INSERT INTO fleet_change (created_at, position, kind, agent_id, record, state)
    VALUES ({now}, {position}, '{kind}', {agent}, {row}.id, {state});
"""


class SQLite:
    now = "strftime('%Y-%m-%d %H:%M:%f', 'now')"
    position = "(SELECT coalesce(max(position), 0) + 1 FROM fleet_change)"
    differs = "IS NOT"
    listing = "SELECT name FROM sqlite_master WHERE type = 'trigger'"
    create = "CREATE TRIGGER {name} AFTER {event} FOR EACH ROW WHEN ({condition}) BEGIN {body} END"
    drop = "DROP TRIGGER {name}"


class PostgreSQL:
    now = "clock_timestamp()"
    position = "NULL"
    differs = "IS DISTINCT FROM"
    listing = "SELECT tgname FROM pg_trigger WHERE pg_table_is_visible(tgrelid)"
    create = """
        CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN {body} RETURN NULL; END $$;
        CREATE TRIGGER {name} AFTER {event} FOR EACH ROW WHEN ({condition})
        EXECUTE FUNCTION {name}()
    """
    drop = "DROP FUNCTION {name} CASCADE"


def dialect() -> type[SQLite] | type[PostgreSQL]:
    return SQLite if connection.vendor == "sqlite" else PostgreSQL


def before_migrating(using: str, plan: list[Any], **_: object) -> None:
    if using == DEFAULT_DB_ALIAS and plan:
        keep_only({})


def after_migrating(using: str, **_: object) -> None:
    """A backup gets none, nor does a database that is migrated only part of the way."""
    if using != DEFAULT_DB_ALIAS:
        return
    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        keep_only(dict(each for source in sources.followed for each in triggers_of(source)))


def keep_only(wanted: dict[str, str]) -> None:
    with connection.cursor() as database:
        database.execute(dialect().listing)
        present = {name for [name] in database.fetchall() if name.startswith(PREFIX)}
        for name in wanted.keys() - present:
            database.execute(wanted[name])
        for name in present - wanted.keys():
            database.execute(dialect().drop.format(name=name))


def triggers_of(source: Source) -> Iterator[tuple[str, str]]:
    if source.when_added:
        yield trigger(source, "INSERT", "NEW")
    if source.when_deleted:
        yield trigger(source, "DELETE", "OLD")
    columns = [column(source, field) for field in source.fields.split()]
    if columns:
        condition = " OR ".join(f"OLD.{each} {dialect().differs} NEW.{each}" for each in columns)
        yield trigger(source, f"UPDATE OF {', '.join(columns)}", "NEW", condition)


def trigger(source: Source, event: str, row: str, condition: str = "true") -> tuple[str, str]:
    """Its name, and the statement that makes it."""
    sql = dialect()
    body = INSERT.format(
        now=sql.now,
        position=sql.position,
        kind=source.kind,
        agent=f"{row}.{column(source, source.agent)}" if source.agent else "NULL",
        row=row,
        state=f"{row}.{column(source, source.state)}" if source.state else "''",
    )
    event = f"{event} ON {source.model._meta.db_table}"
    name = PREFIX + hashlib.sha256(f"{event}{condition}{body}".encode()).hexdigest()[:16]
    return name, sql.create.format(name=name, event=event, condition=condition, body=body)


def column(source: Source, field: str) -> str:
    columns = {each.name: each.column for each in source.model._meta.concrete_fields}
    return f'"{columns[field]}"'
