"""Throwaway PostgreSQL and Redis servers. As a module, runs a command against a pair of them."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import redis

from tests.support import free_port, until

INSTALL = "apt-get install postgresql redis-server"


def postgres_folder():
    """Where PostgreSQL's programs are, or None if it or Redis is missing."""
    on_debian = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    initdb = shutil.which("initdb") or on_debian
    if not initdb or not shutil.which("redis-server"):
        return None
    return Path(initdb).resolve().parent


class Postgres:
    def __init__(self, parent=None, syncs=True):
        self.syncs = syncs
        self.folder = Path(tempfile.mkdtemp(prefix="fleet-pg-", dir=parent))
        self.port = free_port()
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.password = secrets.token_hex(8)
        (self.folder / "password").write_text(self.password)
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8", "--no-sync"]
        self.run("initdb", "-U", "fleet", *options)
        self.start()
        self.url = new_database(f"postgres://fleet:{self.password}@127.0.0.1:{self.port}/postgres")

    def run(self, program, *words):
        command = [postgres_folder() / program, "-D", self.folder / "data", *words]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        options = f"-p {self.port} -k {self.folder} -c max_connections=300"
        if not self.syncs:  # that matters only if the machine itself stops
            options += " -c fsync=off -c full_page_writes=off"
        self.run("pg_ctl", "-w", "-l", "log", "-o", options, "start")

    def stop(self):
        self.run("pg_ctl", "-m", "immediate", "stop")


class Redis:
    def __init__(self):
        self.port = free_port()
        self.password = secrets.token_hex(8)
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        command = ["redis-server", *options, "--requirepass", self.password]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        until(self.answers)

    def answers(self):
        try:
            return redis.Redis.from_url(self.url).ping()
        except redis.RedisError:
            return False

    def stop(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def servers(parent=None, syncs=True):
    database = Postgres(parent, syncs)
    broker = Redis()
    try:
        yield database, broker
    finally:
        broker.stop()
        database.stop()
        shutil.rmtree(database.folder)


def new_database(url):
    name = f"fleet_{secrets.token_hex(4)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{url.rpartition('/')[0]}/{name}"


if __name__ == "__main__":
    if not postgres_folder():
        print(f"Skipped the tests on PostgreSQL and Redis: {INSTALL}")
        sys.exit(bool(os.environ.get("CI")))
    with servers(syncs=False) as (database, broker):
        urls = {"TEST_DATABASE_URL": database.url, "TEST_REDIS_URL": broker.url}
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | urls, check=False).returncode)
