"""Bringing a database up to this version. An empty one is made straight from the models.

Replaying every migration would take most of a first start. A test compares the two results.
"""

from django.apps import apps
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState

from fleet.changes import triggers
from fleet.client import progress

# These make what no model describes. They are run on an empty database too, and are given no models.
BESIDE_THE_MODELS = [("handoffs", "0002_search_index"), ("handoffs", "0006_entry_search_index")]


@progress.working("Migrating the database")
def migrate(alias: str = DEFAULT_DB_ALIAS) -> None:
    executor = MigrationExecutor(connections[alias])
    if not executor.connection.introspection.table_names():
        create_tables(executor)
    elif executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", database=alias, verbosity=0)
    if alias == DEFAULT_DB_ALIAS:
        triggers.make_all()


def create_tables(executor: MigrationExecutor) -> None:
    """In one transaction, so that a start that is cut off leaves the database empty."""
    migrations = executor.loader.graph.nodes
    with executor.connection.schema_editor() as editor:
        editor.create_model(executor.recorder.Migration)
        for model in apps.get_models():
            if model._meta.managed:
                editor.create_model(model)
        for key in BESIDE_THE_MODELS:
            migrations[key].apply(ProjectState(), editor)
        applied = [executor.recorder.Migration(app=app, name=name) for app, name in migrations]
        executor.recorder.migration_qs.bulk_create(applied)
