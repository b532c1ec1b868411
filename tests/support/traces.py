"""Looking for a word everywhere: by SQL and by folder, so that no new table or file is missed."""

import re
import sqlite3
from contextlib import closing, suppress

import psycopg

TABLES = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'table'",
    "postgresql": "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
}


def as_text(value):
    return str(bytes(value) if isinstance(value, memoryview) else value)


def every_row(cursor, vendor):
    """By table, each row as one text."""
    cursor.execute(TABLES[vendor])
    found = {}
    for (table,) in cursor.fetchall():
        cursor.execute(f'SELECT * FROM "{table}"')
        found[table] = {" | ".join(map(as_text, row)) for row in cursor.fetchall()}
    return found


def rows_of(service):
    if url := service.env.get("DATABASE_URL"):
        with psycopg.connect(url) as database:
            return every_row(database.cursor(), "postgresql")
    with closing(sqlite3.connect(service.home / "fleet.sqlite3")) as database:
        return every_row(database.cursor(), "sqlite")


def tables_holding(word, rows):
    return {table for table, texts in rows.items() if word.lower() in "".join(texts).lower()}


def files_holding(word, *folders):
    found = []
    for path in (path for folder in folders for path in folder.rglob("*")):
        with suppress(FileNotFoundError):
            if path.is_file() and word.lower().encode() in path.read_bytes().lower():
                found.append(path)
    return found


def pages_holding(word, fetch, *starts):
    """Follows every link, and every fragment that a page loads."""
    waiting = list(starts)
    seen = set(starts)
    found = []
    while waiting:
        address = waiting.pop()
        html = fetch(address)
        if word.lower() in html.lower():
            found.append(address)
        links = set(re.findall(r'(?:href|hx-get)="(/(?!static|api)[^"#?]*)"', html))
        waiting += links - seen
        seen |= links
    return found
