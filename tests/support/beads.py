"""A database for the real `bd`.

It wants a Dolt server, which no package registry offers. Dolt speaks MySQL, so MariaDB stands in,
with Dolt's version-control procedures as no-ops.
"""

import getpass
import subprocess
from contextlib import contextmanager

from tests.support import free_port, need, until

SCHEMA = """
CREATE DATABASE shop; USE shop;
CREATE TABLE dolt_ignore (pattern varchar(200) PRIMARY KEY, ignored bool);
CREATE TABLE dolt_status (table_name text, staged bool, status text);
CREATE PROCEDURE dolt_add (a text) DO 0;
CREATE PROCEDURE dolt_commit (a text, b text) DO 0;
"""


@contextmanager
def tracker(repo, folder, monkeypatch):
    """Make `repo` a beads project. Yields a function that runs SQL on its database."""
    need("bd", "micromamba create -p DIR -c conda-forge beads")
    server, port = need("mariadbd", "apt-get install mariadb-server"), str(free_port())
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("BEADS_DOLT_SERVER_PORT", port)
    options = ["--no-defaults", f"--datadir={folder}/data"]
    subprocess.run(["mariadb-install-db", *options], check=True, capture_output=True)
    options += [f"--user={getpass.getuser()}", "--skip-grant-tables", "--sql-mode=", "--socket=s"]

    def sql(statements):
        command = ["mariadb", "--no-defaults", "-h", "127.0.0.1", "-P", port, "-e", statements]
        return subprocess.run(command, capture_output=True).returncode == 0

    command = [server, *options, "--bind-address=127.0.0.1", f"--port={port}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: sql(SCHEMA))
            init = ["bd", "init", "--prefix", "shop", "--server-port", port]
            subprocess.run(init, cwd=repo, check=True, capture_output=True)
            yield sql
        finally:
            process.kill()
