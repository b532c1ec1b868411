"""A new database, which is made from the models, is what all the migrations would have made."""

import os
import subprocess
import sys

import pytest

from fleet.home import fleet_program
from tests.support import stack

DESCRIBE = """
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from fleet.changes import triggers

look, cursor = connection.introspection, connection.cursor()
for table in look.table_names():
    for column in look.get_table_description(cursor, table):
        kind = column.type_code, column.display_size
        if (table, column.name) == ("auth_group_permissions", "id") and kind == (23, 4):
            kind = 20, 8  # Django's own model makes it an integer, and Django's migration a bigint
        print(table, column.name, *kind, column.null_ok, column.default)
    for each in look.get_constraints(cursor, table).values():
        print(table, [each[key] for key in ("columns", "unique", "foreign_key", "check", "index")])
    if table.startswith(("fleet_", "handoffs_", "adepts_")):
        cursor.execute(f"SELECT count(*) FROM {table}")
        print(table, cursor.fetchone())
if connection.vendor == "sqlite":
    cursor.execute("SELECT sql FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL%'")
    print(*cursor.fetchall(), sep="\\n")
cursor.execute(triggers.dialect().listing)
print(*(name for [name] in cursor.fetchall() if name.startswith("fleet")), sep="\\n")
print(*MigrationRecorder(connection).applied_migrations(), sep="\\n")
"""
DJANGO = [sys.executable, "-m", "django"]


def made_by(command, home):
    env = {"FLEET_HOME": str(home), "DJANGO_SETTINGS_MODULE": "fleet.config.settings"}
    if server := os.environ.get("TEST_DATABASE_URL"):
        env["DATABASE_URL"] = stack.new_database(server)
    for each in (command, [fleet_program(), "setup"]):
        subprocess.run(each, env=env, check=True, capture_output=True)
    describing = [*DJANGO, "shell", "--no-imports", "-c", DESCRIBE]
    return sorted(subprocess.check_output(describing, env=env, text=True).splitlines())


@pytest.mark.both_stacks(nightly=True)
def test_a_new_database_is_as_if_it_had_been_migrated(tmp_path):
    """If a new migration makes it fail, add that to `BESIDE_THE_MODELS`."""
    new = made_by([fleet_program(), "setup"], tmp_path / "new")

    assert new == made_by([*DJANGO, "migrate"], tmp_path / "migrated")
    assert "('handoffs', '0001_initial')" in new
