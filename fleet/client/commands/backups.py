"""Backing the database up, restoring it, and checking what it holds."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from fleet.client.commands.service import manage
from fleet.client.output import Options, show
from fleet.client.parser import arg, command
from fleet.errors import Problem

STREAM = Path("-")


def copy_database(direction: str, source: Path | None, target: Path | None) -> None:
    from fleet.client.supervisor import only_one

    with working_file(beside=target) as working:
        if source:
            take_in(source, working)
        with only_one() if direction == "restore" else nullcontext():
            manage("copy_database", direction)
        if target:
            hand_out(working, target)


@contextmanager
def working_file(beside: Path | None = None) -> Iterator[Path]:
    """Work on a copy, so that a failure leaves no half backup and a migration changes no backup."""
    import tempfile

    parent = beside.absolute().parent if beside and beside != STREAM else None
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        Path(folder, ".gitignore").write_text("*\n")  # a kill would leave the folder behind
        working = Path(folder, "backup.sqlite3")
        os.environ["FLEET_BACKUP_FILE"] = str(working)
        yield working


def take_in(source: Path, working: Path) -> None:
    import shutil

    if source == STREAM:
        with working.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        refuse_unless_whole(working, "The input")
    else:
        shutil.copyfile(source, working)
        refuse_unless_whole(working, str(source))


def hand_out(working: Path, target: Path) -> None:
    import shutil

    if target == STREAM:
        with working.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.buffer.flush()  # so that a full disk is this command's error
    else:
        working.chmod(0o600)
        working.replace(target)


def refuse_unless_whole(path: Path, name: str) -> None:
    with path.open("rb") as file:
        if file.read(15) != b"SQLite format 3":
            raise Problem("not-a-backup", f"{name} was not made by `fleet backup`.")
    if not is_intact(path):
        raise Problem("backup-damaged", f"{name} is cut short or damaged. Use another backup.")


def is_intact(path: Path) -> bool:
    import sqlite3
    from contextlib import closing

    untouched = f"{path.absolute().as_uri()}?immutable=1"
    try:
        with closing(sqlite3.connect(untouched, uri=True)) as database:
            [verdict] = database.execute("PRAGMA integrity_check").fetchone()
            [page_size] = database.execute("PRAGMA page_size").fetchone()
    except sqlite3.DatabaseError:
        return False
    # SQLite reads the missing end of a page as zeros, and may see nothing wrong in them.
    ends_with_a_page = path.stat().st_size % page_size == 0
    return bool(verdict == "ok" and ends_with_a_page)


@command("backup", arg("file", type=Path, complete="file", help="or - for standard output"))
def backup(options: Options) -> None:
    """Copy the whole database to a file, while the service runs."""
    from fleet.client.private_files import keep_out_of_git

    refuse_unless_free(options.file)
    if options.file != STREAM:
        keep_out_of_git(options.file)
    elif redirected := file_of_standard_output():
        keep_out_of_git(redirected)
        redirected.chmod(0o600)
    copy_database("backup", None, options.file)
    if options.file != STREAM:
        show(options, {"file": str(options.file)})


def file_of_standard_output() -> Path | None:
    import psutil

    regular_files = psutil.Process().open_files()
    return next((Path(file.path) for file in regular_files if file.fd == 1), None)


def refuse_unless_free(target: Path) -> None:
    if target == STREAM:
        if sys.stdout.isatty():
            detail = "A terminal would spoil the backup. Redirect it, and under Compose add -T."
            raise Problem("bad-request", detail)
    elif target.exists():
        raise Problem("file-exists", f"{target} exists. Choose another name.")
    elif not target.parent.is_dir():
        raise Problem("no-such-folder", f"{target.parent} is not a folder.")


@command("restore", arg("file", type=Path, complete="file", help="or - for standard input"))
def restore(options: Options) -> None:
    """Load a backup into an empty database, SQLite or PostgreSQL."""
    copy_database("restore", options.file, None)
    show(options, {"restored": str(options.file)})


@command(
    "verify",
    arg("file", nargs="?", type=Path, complete="file", help="a backup, or - for standard input"),
)
def verify(options: Options) -> None:
    """Check every snapshot of the database, or of a backup. Exits 1 if one is damaged."""
    words = ["verify", "--json"] if options.json else ["verify"]
    backup_file = getattr(options, "file", None)
    if backup_file:
        with working_file() as working:
            take_in(backup_file, working)
            manage(*words, "--backup")
    else:
        manage(*words)
