from typing import Any

from django.db import migrations

TABLE = "handoffs_entry_search"
STATEMENTS = {
    # Nothing is ranked, so the index needs no lengths.
    "sqlite": [f"CREATE VIRTUAL TABLE {TABLE} USING fts5(words, tokenize='ascii', columnsize=0)"],
    "postgresql": [
        f"CREATE TABLE {TABLE} (rowid bigint PRIMARY KEY, words text NOT NULL)",
        f"CREATE INDEX {TABLE}_words ON {TABLE} USING gin (string_to_array(words, ' '))",
    ],
}


def create(apps: Any, editor: Any) -> None:
    for statement in STATEMENTS[editor.connection.vendor]:
        editor.execute(statement)


def drop(apps: Any, editor: Any) -> None:
    editor.execute(f"DROP TABLE {TABLE}")


class Migration(migrations.Migration):
    dependencies = [("handoffs", "0005_transcripts")]
    operations = [migrations.RunPython(create, drop)]
