"""Running the service, whole or in parts. Only `manage` loads Django."""

import os
from contextlib import suppress
from pathlib import Path

from fleet import environment
from fleet.client.output import Options
from fleet.client.parser import arg, command, flag
from fleet.environment import USUAL_PORT
from fleet.errors import Problem, first_line_of
from fleet.home import setting

SETTINGS = "fleet.config.settings"


def manage(*words: str) -> None:
    """Run a management command in this process. What a user can mend is said in one line."""
    import atexit
    import gc
    import logging
    import time

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import CommandError, call_command
    from django.db import Error as DatabaseError
    from django.db import connections

    os.environ["DJANGO_SETTINGS_MODULE"] = SETTINGS
    logging.Formatter.converter = time.gmtime  # as the web server's log
    try:
        gc.disable()  # a sixth of the start, and imports leave next to no garbage
        with environment.host_time_zone_kept():
            django.setup()
        gc.freeze()
        gc.enable()
        atexit.register(connections.close_all)  # what is frozen is never collected, so never closed
        call_command(*words)
    except CommandError as error:
        raise SystemExit(f"fleet: {error}") from error
    except (DatabaseError, ImproperlyConfigured) as error:
        cause = first_line_of(error).rstrip(".")
        if "psycopg" in cause:
            detail = "Install Fleet Handoffs with its extra: '.[postgres]'"
            raise Problem("extra-missing", detail) from error
        place = "DATABASE_URL" if setting("DATABASE_URL") else "FLEET_HOME"
        detail = f"The database at {place} cannot be used: {cause}."
        raise Problem("database-failed", detail) from error


@command(
    "up",
    arg("--port", type=int, help=f"FLEET_PORT or {USUAL_PORT} by default; 0 takes any free one"),
    flag("--demo", "with stand-in agents, in a state folder that is thrown away"),
    flag("--no-link", "print no sign-in link, as when the output goes to a log"),
)
def up(options: Options) -> None:
    """Run the web server and a worker on loopback, until stopped."""
    if options.demo:
        from fleet.client.demo import scene

        scene.run(options.port or 0)
    else:
        from fleet.client import supervisor

        greet = supervisor.print_the_address if options.no_link else supervisor.print_a_link
        supervisor.up(environment.port() if options.port is None else options.port, greet)


@command("setup", flag("--check", "only exit 0 if the database is there and migrated"))
def setup(options: Options) -> None:
    """Migrate the database and store a first operator's credential. `up` does this itself."""
    if options.check:
        manage("setup", "--check")
        return
    from fleet.client import identity, supervisor

    # Beside a `fleet up --port`, the credential must not be pointed at the usual port.
    if not setting("FLEET_URL") and supervisor.is_running():
        with suppress(Problem):  # it is damaged, and is about to be written anew
            os.environ["FLEET_URL"] = identity.server_url()
    manage("setup")


@command("serve", arg("--bind", default=f"127.0.0.1:{USUAL_PORT}", metavar="ADDRESS"))
def serve(options: Options) -> None:
    """Run the web server alone."""
    from fleet.client import supervisor, web_server

    if not supervisor.is_supervised():
        # In a process of its own, since a database driver that has been used is not safe to fork.
        supervisor.run_or_exit("setup", "--check")
    supervisor.follow_parent()
    os.environ["DJANGO_SETTINGS_MODULE"] = SETTINGS
    web_server.run(options.bind)


@command(
    "worker",
    arg(
        "--socket",
        action="append",
        default=[],
        metavar="PATH",
        complete="file",
        help="only this one",
    ),
    flag("--check", "only exit 0 if a worker of this host is alive"),
)
def worker(options: Options) -> None:
    """Serve this host's tmux sockets, worktrees and workpads."""
    from fleet.client import supervisor

    supervisor.follow_parent()
    manage("setup", "--check")
    if options.check:
        manage("worker", "--check")
    else:
        sockets = [str(Path(path).absolute()) for path in options.socket]
        manage("worker", *sockets)
