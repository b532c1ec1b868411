"""SQLite's writers, on a file of their own."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import IntegrityError, OperationalError
from django.db.utils import ConnectionHandler

from fleet.config.settings import sqlite
from fleet.sqlite import base, urgently

ADD = "INSERT INTO numbers VALUES (%s)"


@pytest.fixture
def path(tmp_path):
    with closing(sqlite3.connect(tmp_path / "file")) as database:
        database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE numbers (n PRIMARY KEY)")
    return tmp_path / "file"


@pytest.fixture
def connect(path, django_db_blocker):
    def connect(patience=20):
        settings = sqlite(path)
        settings["OPTIONS"]["timeout"] = patience
        return closing(ConnectionHandler({"default": settings})["default"])

    with django_db_blocker.unblock():
        yield connect


def run(connection, sql, *values):
    with connection.cursor() as cursor:
        return cursor.execute(sql, values).fetchall()


def test_writers_at_once_lose_nothing(connect):
    def count_up(_):
        with connect() as connection:
            for _ in range(5):
                run(connection, "BEGIN IMMEDIATE")
                run(connection, ADD, len(run(connection, "SELECT n FROM numbers")))
                connection.commit()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(count_up, range(6)))
    with connect() as connection:
        assert run(connection, "SELECT COUNT(*), MAX(n) FROM numbers") == [(30, 29)]


@pytest.mark.parametrize("ending", ["commit", "rollback", "close"])
def test_a_writer_gives_up_in_time_and_gets_in_once_the_one_before_has_ended(connect, ending):
    with connect() as first, connect(patience=0.05) as second:
        run(first, "BEGIN IMMEDIATE")
        with pytest.raises(OperationalError, match="locked"):
            run(second, ADD, 1)
        assert run(second, "SELECT n FROM numbers") == []  # readers never wait
        getattr(first, ending)()
        run(second, ADD, 1)
        assert run(first, "SELECT n FROM numbers") == [(1,)]


def test_a_transaction_that_is_ended_in_sql_holds_up_nobody(connect):
    with connect() as first, connect(patience=0.05) as second:
        run(first, "BEGIN")
        run(first, "COMMIT")
        run(second, ADD, 1)
        assert run(first, "PRAGMA busy_timeout") == [(20_000,)]


def test_a_writer_gives_up_on_another_process_in_time(connect, path):
    with closing(sqlite3.connect(path)) as other, connect(patience=0.05) as connection:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(OperationalError, match="locked"):
            run(connection, ADD, 1)
        other.rollback()
        run(connection, ADD, 1)


def test_a_write_that_fails_holds_up_nobody_and_leaves_the_usual_timeout(connect):
    with connect() as first, connect(patience=0.05) as second:
        run(first, ADD, 1)
        with pytest.raises(IntegrityError):
            run(first, ADD, 1)
        run(second, ADD, 2)
        assert run(first, "PRAGMA busy_timeout") == [(20_000,)]


def test_an_urgent_writer_skips_the_line(connect, path):
    with connect(patience=0.05) as connection:
        run(connection, ADD, 1)
        with base.lines[str(path)]:
            with urgently():
                run(connection, ADD, 2)
            with pytest.raises(OperationalError, match="locked"):
                run(connection, ADD, 3)
