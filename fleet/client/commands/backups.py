"""Backing the database up, restoring it, and checking what it holds."""

import os
from pathlib import Path

from fleet.client.commands.service import manage
from fleet.client.output import show
from fleet.client.parser import Options, arg, command
from fleet.errors import Problem


def copy_database(direction: str, source: Path | None, target: Path | None) -> None:
    """Work on a copy, so that a failure leaves no half backup and a restore changes no backup."""
    import shutil
    import tempfile

    beside_target = target.absolute().parent if target else None
    with tempfile.TemporaryDirectory(dir=beside_target) as folder:
        working = Path(folder, "backup.sqlite3")
        os.environ["FLEET_BACKUP_FILE"] = str(working)
        if source:
            shutil.copyfile(source, working)
        manage("copy_database", direction)
        if target:
            working.chmod(0o600)
            working.replace(target)


def refuse_unless_whole(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(15) != b"SQLite format 3":
            raise Problem("not-a-backup", f"{path} was not made by `fleet backup`.")
    if not is_intact(path):
        raise Problem("backup-damaged", f"{path} is cut short or damaged. Use another backup.")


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


@command("backup", arg("file", type=Path))
def backup(options: Options) -> None:
    """Copy the whole database to a file, while the service runs."""
    if options.file.exists():
        raise Problem("file-exists", f"{options.file} exists. Choose another name.")
    if not options.file.parent.is_dir():
        raise Problem("no-such-folder", f"{options.file.parent} is not a folder.")
    copy_database("backup", None, options.file)
    show(options, {"file": str(options.file)})


@command("restore", arg("file", type=Path))
def restore(options: Options) -> None:
    """Load a backup into an empty database, SQLite or PostgreSQL."""
    from fleet.client.supervisor import only_one

    refuse_unless_whole(options.file)
    with only_one():
        copy_database("restore", options.file, None)
    show(options, {"restored": str(options.file)})


@command("verify")
def verify(options: Options) -> None:
    """Check every snapshot against its checksum. Exits 1 if one is damaged."""
    if options.json:
        manage("verify", "--json")
    else:
        manage("verify")
