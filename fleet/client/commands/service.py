"""Running and maintaining the service. Only these commands load Django."""

import os
import sys
from pathlib import Path

from fleet.client.http import Api
from fleet.client.output import show
from fleet.client.parser import Options, arg, build, command, flag
from fleet.errors import Problem


def manage(*words: str) -> None:
    from django.core.management import execute_from_command_line

    os.environ["DJANGO_SETTINGS_MODULE"] = "fleet.config.settings"
    execute_from_command_line(["fleet", *words])


@command(
    "up",
    arg("--port", type=int, help="8765 by default; 0 takes any free one"),
    flag("--demo", "with stand-in agents, in a state folder that is thrown away"),
)
def up(options: Options) -> None:
    """Run the web server and a worker on loopback, until stopped."""
    if options.demo:
        from fleet.client.demo.scene import run

        run(options.port or 0)
    else:
        from fleet.client import supervisor

        supervisor.up(8765 if options.port is None else options.port)


@command("setup")
def setup(options: Options) -> None:
    """Migrate the database and store a first operator's credential. `up` does this itself."""
    manage("setup")


@command("serve", arg("--bind", default="127.0.0.1:8765", metavar="ADDRESS"))
def serve(options: Options) -> None:
    """Run the web server alone."""
    from gunicorn.app.wsgiapp import run

    from fleet.client.supervisor import follow_parent

    follow_parent()
    sys.argv = ["gunicorn", "--config", "python:fleet.config.gunicorn", "--bind", options.bind]
    run()


@command(
    "worker",
    arg("--socket", action="append", default=[], metavar="PATH", help="only this one"),
    flag("--check", "only exit 0 if a worker of this host is alive"),
)
def worker(options: Options) -> None:
    """Serve this host's tmux sockets, worktrees and workpads."""
    from fleet.client.supervisor import follow_parent

    follow_parent()
    manage(
        "worker",
        *["--check"] * options.check,
        *(str(Path(path).absolute()) for path in options.socket),
    )


def copy_database(direction: str, source: Path | None, target: Path | None) -> None:
    """Work on a copy, so that a failure leaves no half backup and a restore changes no backup."""
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory(dir=target and target.absolute().parent) as folder:
        os.environ["FLEET_BACKUP_FILE"] = str(working := Path(folder, "backup.sqlite3"))
        if source:
            shutil.copyfile(source, working)
        manage("copy_database", direction)
        if target:
            working.chmod(0o600)
            working.replace(target)


@command("backup", arg("file", type=Path))
def backup(options: Options) -> None:
    """Copy the whole database to a file, while the service runs."""
    if options.file.exists():
        raise Problem("file-exists", f"{options.file} exists. Choose another name.")
    copy_database("backup", None, options.file)
    show(options, {"file": str(options.file)})


@command("restore", arg("file", type=Path))
def restore(options: Options) -> None:
    """Load a backup into an empty database, SQLite or PostgreSQL."""
    from fleet.client.supervisor import only_one

    with options.file.open("rb") as file:
        if file.read(15) != b"SQLite format 3":
            raise Problem("not-a-backup", f"{options.file} was not made by `fleet backup`.")
    with only_one():
        copy_database("restore", options.file, None)
    show(options, {"restored": str(options.file)})


@command("verify")
def verify(options: Options) -> None:
    """Check every snapshot against its checksum. Exits 1 if one is damaged."""
    manage("verify", *["--json"] * options.json)


@command("doctor")
def doctor(options: Options) -> int:
    """Check tmux, the server, workers, hooks and bindings, and say how to mend each."""
    import re
    import shutil
    import subprocess

    said = subprocess.getoutput("tmux -V") if shutil.which("tmux") else ""
    version = re.search(r"(\d+)\.(\d+)", said)
    usable = bool(version and (int(version[1]), int(version[2])) >= (3, 2))
    problem = "" if usable else f"{said or 'No tmux'} is installed."
    checks = [
        {"subject": "tmux", "ok": usable, "problem": problem, "mend": "Install tmux 3.2 or later."}
    ]
    try:
        checks += [{"subject": "server", "ok": True}, *Api().get("/doctor")["items"]]
    except Problem as failure:
        checks.append(
            {"subject": "server", "ok": False, "problem": str(failure), "mend": "Run `fleet up`."}
        )
    lines = (
        f"ok    {c['subject']}"
        if c["ok"]
        else f"FAIL  {c['subject']}: {c['problem']}\n      {c['mend']}"
        for c in checks
    )
    show(options, {"items": checks}, text="\n".join(lines))
    return int(not all(check["ok"] for check in checks))


@command("mcp")
def mcp(options: Options) -> None:
    """Serve the Model Context Protocol on standard input and output."""
    try:
        from fleet.client.mcp import server
    except ModuleNotFoundError as error:
        raise Problem("extra-missing", "Install Fleet Handoffs with its extra: '.[mcp]'") from error
    server.run()


@command("completion", arg("shell", choices=["bash", "zsh", "tcsh"]))
def completion(options: Options) -> None:
    """Print a completion script for your shell."""
    import shtab

    print(shtab.complete(build(), options.shell))
