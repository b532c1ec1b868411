"""A shell's DATABASE_URL or REDIS_URL may be another project's."""

import psycopg
import pytest
import redis

from tests.support import migrated, stack, until
from tests.support.service import Service


@pytest.fixture(scope="module")
def server():
    if not stack.postgres_folder():
        pytest.skip(f"PostgreSQL or Redis is missing: {stack.INSTALL}")
    with stack.servers(syncs=False) as (database, _):
        yield database.url


def tables_in(url):
    with psycopg.connect(url) as connection:
        rows = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        return {name for [name] in rows}


def test_a_database_with_another_programs_tables_is_left_as_it_is(server):
    theirs = stack.new_database(server)
    with psycopg.connect(theirs) as connection:
        connection.execute("CREATE TABLE fleet_vehicle (id int)")
    service = Service(DATABASE_URL=theirs)
    backup = migrated.sqlite_original() / "fleet.sqlite3"
    for words in (["up", "--port", 0], ["worker"], ["restore", backup]):
        assert "such as fleet_vehicle" in service.fleet(*words, code=1)
    assert tables_in(theirs) == {"fleet_vehicle"}


def test_a_home_changes_its_database_only_by_a_restore(server):
    first, second = stack.new_database(server), stack.new_database(server)
    service = Service(DATABASE_URL="")
    service.set_up()
    assert "keeps its data in SQLite" in service.fleet("setup", DATABASE_URL=first, code=1)
    assert tables_in(first) == set()

    service.fleet("backup", "fleet.backup")
    service.fleet("restore", "fleet.backup", DATABASE_URL=first)

    assert "DATABASE_URL is not set" in service.fleet("backup", "stale", code=1)
    assert "other-database" in service.fleet("setup", DATABASE_URL=second, code=1)
    service.fleet("setup", DATABASE_URL=first.replace("127.0.0.1", "localhost"))
    assert "fleet:" not in (service.home / "database-address").read_text()


def test_every_key_in_redis_is_marked_as_ours(server):
    broker = stack.Redis()
    try:
        with Service(up=False, DATABASE_URL="", REDIS_URL=broker.url):
            keys = until(redis.Redis.from_url(broker.url).keys)
    finally:
        broker.stop()
    assert [key for key in keys if not key.startswith(b"fleet:")] == []
