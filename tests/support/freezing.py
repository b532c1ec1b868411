"""Stopping a test's own tmux server or service, as a debugger or a stalled disk would."""

import os
import signal
import sqlite3
from contextlib import closing, contextmanager, suppress

import psutil
import psycopg

from tests.support import migrated, until

OPEN_TRANSACTIONS = """
    select 1 from pg_stat_activity
    where datname = current_database() and xact_start is not null and pid <> pg_backend_pid()
"""


@contextmanager
def frozen_tmux_of(agent):
    server = int(agent.tmux("display", "-p", "#{pid}"))
    os.kill(server, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(server, signal.SIGCONT)


@contextmanager
def frozen(service, part):
    """Between two transactions. Inside one, its locks would stop the other parts too."""
    leader = psutil.Process(service.processes[part].pid)

    def stop_without_locks():
        os.killpg(leader.pid, signal.SIGSTOP)
        until(lambda: has_stopped(leader))
        if is_database_free(service):
            return True
        os.killpg(leader.pid, signal.SIGCONT)
        return False

    until(stop_without_locks)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):  # the test may have killed it
            os.killpg(leader.pid, signal.SIGCONT)


def has_stopped(process):
    return process.status() == psutil.STATUS_STOPPED


def is_database_free(service):
    if "DATABASE_URL" in service.env:
        with psycopg.connect(service.env["DATABASE_URL"]) as database:
            return not database.execute(OPEN_TRANSACTIONS).fetchone()
    with closing(sqlite3.connect(service.home / migrated.SQLITE, timeout=0.2)) as database:
        try:
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return False
        return True
