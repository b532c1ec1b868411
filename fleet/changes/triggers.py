"""Having the database write the log of changes, and the revisions.

No write can then be forgotten, and none costs a second statement or commit. The triggers are in
no migration, since SQLite loses them whenever a migration rebuilds their table. They are dropped
before `migrate` and made after it. Each is named by its own text, so a current one is left alone.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor

from fleet.changes import sources
from fleet.changes.sources import Fact, Source

PREFIX = "fleet_change_"
LOG = """
    INSERT INTO fleet_change (created_at, position, kind, agent_id, record, state)
    VALUES ({now}, {position}, '{kind}', {agent}, {row}.id, {state});
"""
REVISE = """
    INSERT INTO fleet_revision (agent_id, fact) SELECT id, '{fact}' FROM fleet_agent
    WHERE {whose} AND runtime <> 'manual';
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
        make_all()


def make_all() -> None:
    logging = (each for source in sources.FOLLOWED for each in logging_triggers(source))
    revising = (each for fact in sources.REVISED for each in revising_triggers(fact))
    keep_only(dict([*logging, *revising]))


def keep_only(wanted: dict[str, str], using: str = DEFAULT_DB_ALIAS) -> None:
    """`using` must be a database of the same kind as ours."""
    with transaction.atomic(using), connections[using].cursor() as database:
        database.execute(dialect().listing)
        present = {name for [name] in database.fetchall() if name.startswith(PREFIX)}
        for name in wanted.keys() - present:
            database.execute(wanted[name])
        for name in present - wanted.keys():
            database.execute(dialect().drop.format(name=name))


Trigger = tuple[str, str]  # its name, and the statement that makes it


def logging_triggers(source: Source) -> Iterator[Trigger]:
    columns = columns_of(source.model)
    events = ["INSERT"] * source.when_added + ["DELETE"] * source.when_deleted
    for event in events + ["UPDATE"] * bool(source.fields):
        row = "OLD" if event == "DELETE" else "NEW"
        body = LOG.format(
            now=dialect().now,
            position=dialect().position,
            kind=source.kind,
            agent=f"{row}.{columns[source.agent]}" if source.agent else "NULL",
            row=row,
            state=f"{row}.{columns[source.state]}" if source.state else "''",
        )
        yield trigger(source.model, event, [columns[name] for name in source.fields.split()], body)


def revising_triggers(fact: Fact) -> Iterator[Trigger]:
    columns = columns_of(fact.model)
    followed = [column for name, column in columns.items() if name not in fact.ignored.split()]
    for event, row in (("INSERT", "NEW"), ("UPDATE", "NEW"), ("DELETE", "OLD")):
        whose = fact.whose.format(row=row)
        yield trigger(fact.model, event, followed, REVISE.format(fact=fact.name, whose=whose))


def trigger(model: str, event: str, columns: list[str], body: str) -> Trigger:
    sql = dialect()
    condition = "true"
    if event == "UPDATE":
        event += f" OF {', '.join(columns)}"
        condition = " OR ".join(f"OLD.{each} {sql.differs} NEW.{each}" for each in columns)
    event += f" ON {apps.get_model(model)._meta.db_table}"
    name = PREFIX + hashlib.sha256(f"{event}{condition}{body}".encode()).hexdigest()[:16]
    return name, sql.create.format(name=name, event=event, condition=condition, body=body)


def columns_of(model: str) -> dict[str, str]:
    return {each.name: f'"{each.column}"' for each in apps.get_model(model)._meta.concrete_fields}
