"""Backing the database up, restoring it, and checking what it holds."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from fleet.client import progress
from fleet.client.commands.service import manage
from fleet.client.output import Options, show
from fleet.client.parser import arg, command
from fleet.errors import Problem

STREAM = Path("-")


@contextmanager
def working_file(parent: Path | None = None) -> Iterator[Path]:
    """Work on a copy, so that a failure leaves no half backup and a migration changes no backup."""
    import tempfile

    with tempfile.TemporaryDirectory(dir=parent) as folder:
        Path(folder, ".gitignore").write_text("*\n")  # a kill would leave the folder behind
        working = Path(folder, "backup.sqlite3")
        os.environ["FLEET_BACKUP_FILE"] = str(working)
        yield working


@progress.working("Checking the backup")
def take_in(source: Path, working: Path) -> None:
    """Copy a backup, and refuse it unless it is whole."""
    import sqlite3

    name = "The input" if source == STREAM else str(source)
    if source == STREAM:
        with working.open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
    else:
        shutil.copyfile(source, working)
    with working.open("rb") as file:
        if file.read(15) != b"SQLite format 3":
            raise Problem("not-a-backup", f"{name} was not made by `fleet backup`.")

    untouched = f"{working.absolute().as_uri()}?immutable=1"
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(untouched, uri=True)) as database:
        [verdict] = database.execute("PRAGMA integrity_check").fetchone()
        [page_size] = database.execute("PRAGMA page_size").fetchone()
        # SQLite reads the missing end of a page as zeros, and may see nothing wrong in them.
        if verdict == "ok" and working.stat().st_size % page_size == 0:
            return
    raise Problem("backup-damaged", f"{name} is cut short or damaged. Use another backup.")


def back_up_to_standard_output() -> None:
    import psutil

    from fleet.client.private_files import keep_out_of_git

    if sys.stdout.isatty():
        detail = "A terminal would spoil the backup. Redirect it, and under Compose add -T."
        raise Problem("bad-request", detail)
    for regular_file in psutil.Process().open_files():
        if regular_file.fd == 1:
            keep_out_of_git(Path(regular_file.path))
            Path(regular_file.path).chmod(0o600)
    with working_file() as working:
        manage("copy_database", "backup")
        with progress.working("Writing the backup"), working.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.buffer.flush()  # so that a full disk is this command's error


@command("backup", arg("file", type=Path, complete="file", help="or - for standard output"))
def backup(options: Options) -> None:
    """Copy the whole database to a file, while the service runs."""
    from fleet.client.private_files import keep_out_of_git

    target = options.file
    if target == STREAM:
        back_up_to_standard_output()
        return
    if target.exists():
        raise Problem("file-exists", f"{target} exists. Choose another name.")
    if not target.parent.is_dir():
        raise Problem("no-such-folder", f"{target.parent} is not a folder.")
    keep_out_of_git(target)
    with working_file(target.absolute().parent) as working:
        manage("copy_database", "backup")
        working.chmod(0o600)
        working.replace(target)
    show(options, {"file": str(target)})


@command("restore", arg("file", type=Path, complete="file", help="or - for standard input"))
def restore(options: Options) -> None:
    """Load a backup into an empty database, SQLite or PostgreSQL."""
    from fleet.client.supervisor import only_one

    with working_file() as working:
        take_in(options.file, working)
        with only_one():
            manage("copy_database", "restore")
    show(options, {"restored": str(options.file)})


@command(
    "verify",
    arg("file", nargs="?", type=Path, complete="file", help="a backup, or - for standard input"),
)
def verify(options: Options) -> None:
    """Check every snapshot of the database, or of a backup. Exits 1 if one is damaged."""
    words = ["verify", "--json"] if options.json else ["verify"]
    if options.file:
        with working_file() as working:
            take_in(options.file, working)
            manage(*words, "--backup")
    else:
        manage(*words)
