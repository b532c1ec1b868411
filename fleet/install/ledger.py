"""The projects of this host that we have installed into, so that uninstalling finds them."""

import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from fleet.home import home, write_file
from fleet.terminal.runtime import Runtime


class Entry(NamedTuple):
    project: str
    main_checkout: str  # it may hold settings for the project, and outlive it
    asked_for: bool  # by a person, and not only made for a launch


def folder_of(runtime: Runtime) -> Path:
    return home() / "installs" / runtime.name


def file_of(runtime: Runtime, project: Path) -> Path:
    digest = hashlib.sha256(os.fsencode(project.resolve())).hexdigest()
    return folder_of(runtime) / f"{digest[:16]}.json"


def read(file: Path) -> Entry:
    return Entry(**json.loads(file.read_text()))


def entries(runtime: Runtime) -> list[Entry]:
    return sorted(read(file) for file in folder_of(runtime).glob("*.json"))


def add(runtime: Runtime, entry: Entry) -> None:
    file = file_of(runtime, Path(entry.project))
    if entry.asked_for or not file.exists():
        write_file(file, json.dumps(entry._asdict()))


def remove(runtime: Runtime, project: Path) -> None:
    file_of(runtime, project).unlink(missing_ok=True)
