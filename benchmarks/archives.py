"""A small archive and a year's, made once and kept for a day, and a service on a copy of either.

They lie in `fleet-archives` in the temporary folder. Delete that to get the space back.
"""

import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psycopg

from fleet.home import SQLITE_FILE, fleet_program
from tests.support import ROOT, stack
from tests.support.documents import commit
from tests.support.domains import shop_with_domains
from tests.support.service import Service

SMALL, YEAR = 200, 5000  # sessions
KEPT = Path(tempfile.gettempdir(), "fleet-archives")
SHOP = KEPT / "shop"
KEPT_SECONDS = 86400  # after that, retention would have work to do at the start
UNCHECKED = "-c session_replication_role=replica -c gin_pending_list_limit=512MB -c work_mem=512MB"
HOST = "archive"
BUSY = "busy"  # the agent that has every fourth session
LINE = "total = round_to_whole_cents(prices_in_the_cart)"  # every session writes it in one file
FILE = "src/billing/part1.py"


def prepare():
    if SHOP.exists() and time.time() - (SHOP / "cart.py").stat().st_mtime > KEPT_SECONDS:
        shutil.rmtree(KEPT)
    if not SHOP.exists():
        commit(shop_with_domains(SHOP), FILE, f"{LINE}\n")


@contextmanager
def postgres():
    """The settings for PostgreSQL and Redis. The server's folder is kept."""
    prepare()
    saved = KEPT / "postgres.pickle"
    if saved.exists():
        server = pickle.loads(saved.read_bytes())
        server.start()
    else:
        server = stack.Postgres(KEPT)
        saved.write_bytes(pickle.dumps(server))
    broker = stack.Redis()
    try:
        yield {"DATABASE_URL": server.url, "REDIS_URL": broker.url}
    finally:
        broker.stop()
        server.run("pg_ctl", "-m", "fast", "stop")


def in_postgres(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def beside(url, name):
    return f"{url.rpartition('/')[0]}/{name}"


def original(sessions, url=""):
    """Its home, with a database of today's version."""
    prepare()
    home = KEPT / f"{'postgresql' if url else 'sqlite'}_{sessions}"
    env = {"FLEET_HOME": str(home), "FLEET_HOST": HOST, "PATH": "/usr/bin:/bin"}
    env["DJANGO_SETTINGS_MODULE"] = "fleet.config.settings"
    env["DATABASE_URL"] = url and beside(url, home.name)
    run = partial(subprocess.run, env=env, cwd=ROOT, check=True)
    if (home / "whole").exists():
        run([fleet_program(), "setup"])
        return home
    print(f"Making {home}", file=sys.stderr)
    shutil.rmtree(home, ignore_errors=True)
    if url:
        in_postgres(url, f"DROP DATABASE IF EXISTS {home.name}", f"CREATE DATABASE {home.name}")
        env |= {"FLEET_BACKUP_FILE": str(original(sessions) / SQLITE_FILE), "PGOPTIONS": UNCHECKED}
        run([sys.executable, "-m", "django", "copy_database", "restore"])
        in_postgres(env["DATABASE_URL"], "VACUUM ANALYZE")  # as autovacuum would have by now
    else:
        run([fleet_program(), "setup"])
        run([sys.executable, "-m", "benchmarks.history", str(sessions), SHOP])
    (home / "whole").touch()
    return home


@contextmanager
def service_on(sessions, **env):
    """With a web server and a worker. `env` is what `postgres` gave, or nothing for SQLite."""
    url = env.get("DATABASE_URL", "")
    home = original(sessions, url)
    if url:
        env["DATABASE_URL"] = beside(url, copy := f"copy_of_{home.name}")
        making = f"CREATE DATABASE {copy} TEMPLATE {home.name} STRATEGY FILE_COPY"
        in_postgres(url, f"DROP DATABASE IF EXISTS {copy}", making)
    service = Service(up=False, FLEET_HOST=HOST, **env)
    service.home.mkdir(mode=0o700)
    for file in home.glob(f"{SQLITE_FILE}*"):
        shutil.copy(file, service.home)
    with service:
        yield service
    if url:
        in_postgres(url, f"DROP DATABASE {copy} WITH (FORCE)")
