from typing import Any

from django.db import migrations

STATEMENTS = {
    # The words arrive already split and folded, so the plainest tokenizer is the right one.
    "sqlite": ["CREATE VIRTUAL TABLE handoffs_search USING fts5(words, tokenize='ascii')"],
    "postgresql": [
        "CREATE TABLE handoffs_search (rowid bigint PRIMARY KEY, words text NOT NULL)",
        "CREATE INDEX handoffs_search_words ON handoffs_search USING gin (string_to_array(words, ' '))",
    ],
}


def create(apps: Any, editor: Any) -> None:
    for statement in STATEMENTS[editor.connection.vendor]:
        editor.execute(statement)


def drop(apps: Any, editor: Any) -> None:
    editor.execute("DROP TABLE handoffs_search")


class Migration(migrations.Migration):
    dependencies = [("handoffs", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
