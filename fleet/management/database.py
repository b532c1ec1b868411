"""Whether a database is fit for this version, asked before a command touches it."""

from pathlib import Path

from django.core.management import CommandError
from django.db import connection, connections
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from fleet.errors import Problem
from fleet.management import home_database
from fleet.management.migrating import migrate
from fleet.models import Agent

OUR_APPS = ("fleet", "adepts", "handoffs")


def require_migrated() -> None:
    home_database.refuse_if_left_behind()
    home_database.refuse_if_foreign()
    name = connection.settings_dict["NAME"]
    if connection.vendor == "sqlite" and not Path(name).exists():  # connecting would create it
        detail = f"There is no database at {name}. Run `fleet setup`, or set DATABASE_URL."
        raise Problem("no-database", detail)
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        detail = f"The database {name} is not migrated to this version. Run `fleet setup`."
        raise Problem("not-migrated", detail)


def refuse_if_newer(alias: str, label: str) -> None:
    """A copy would leave out the tables and columns that this version does not know."""
    loader = MigrationLoader(connections[alias])
    unknown = loader.applied_migrations.keys() - loader.disk_migrations.keys()
    if any(app in OUR_APPS for app, _ in unknown):
        detail = f"A newer version of Fleet Handoffs wrote {label}. Upgrade this one first."
        raise Problem("newer-database", detail)


def migrate_backup() -> None:
    """Bring the working copy of a backup up to this version."""
    if Agent._meta.db_table not in connections["backup"].introspection.table_names():
        raise CommandError("That file is not a backup of Fleet Handoffs.")
    refuse_if_newer("backup", "that backup")
    migrate("backup")
