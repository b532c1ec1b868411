"""What `fleet setup` leaves behind, made once in a test process and copied for each service.

Its recovery only alerts, so that an agent which a test stops stays as the test left it.
"""

import atexit
import json
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import psycopg

from fleet.home import fleet_program, write_file
from tests.support import stack

SQLITE = "fleet.sqlite3"
ONLY_ALERT = "from fleet.models import RecoveryPolicy; RecoveryPolicy.objects.create(mode='alert')"


def set_up_scratch_home(**env):
    home = Path(tempfile.mkdtemp(prefix="fleet-migrated-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    env |= {"FLEET_HOME": str(home), "DJANGO_SETTINGS_MODULE": "fleet.config.settings"}
    subprocess.run([fleet_program(), "setup"], env=env, check=True)
    shell = [sys.executable, "-m", "django", "shell", "--no-imports", "-c", ONLY_ALERT]
    subprocess.run(shell, env=env, check=True)
    return home


@cache
def sqlite_original():
    return set_up_scratch_home()


@cache
def postgres_original(server):
    """Its home, and the name of its database."""
    url = stack.new_database(f"{server}/postgres")
    return set_up_scratch_home(DATABASE_URL=url), url.rpartition("/")[2]


def is_untouched(home, database_url):
    if not database_url:
        return not (home / SQLITE).exists()
    with psycopg.connect(database_url) as connection:
        tables = connection.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'public'")
        return tables.fetchone() is None


def copy_sqlite(home):
    original = sqlite_original()
    for file in original.glob(f"{SQLITE}*"):
        shutil.copy(file, home)
    return original


def copy_postgres(database_url):
    server, _, name = database_url.rpartition("/")
    original, template = postgres_original(server)
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name}")
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return original


def copy_to(home, database_url, service_url):
    home.mkdir(mode=0o700, exist_ok=True)
    original = copy_postgres(database_url) if database_url else copy_sqlite(home)
    credential = json.loads((original / "client.json").read_text())
    write_file(home / "client.json", json.dumps(credential | {"url": service_url}))
