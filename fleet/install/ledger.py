"""The projects and folders of this host that we have installed into, so that uninstalling finds them."""

import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from fleet.home import home, write_file
from fleet.install import places
from fleet.terminal.runtime import Runtime


class Install(NamedTuple):
    project: str
    main_checkout: str  # it may hold settings for the project, and outlive it
    asked_for: bool  # by a person, and not only made for a launch


def file_of(runtime: Runtime, project: Path) -> Path:
    digest = hashlib.sha256(os.fsencode(project.resolve())).hexdigest()
    return home() / "installs" / runtime.name / f"{digest[:16]}.json"


def entries(runtime: Runtime) -> list[Install]:
    files = (home() / "installs" / runtime.name).glob("*.json")
    return sorted(Install(**json.loads(file.read_text())) for file in files)


def add(runtime: Runtime, project: Path, asked_for: bool) -> None:
    file = file_of(runtime, project)
    if asked_for or not file.exists():
        entry = Install(str(project), str(places.in_main_checkout(project)), asked_for)
        write_file(file, json.dumps(entry._asdict()))


def remove(runtime: Runtime, project: Path) -> None:
    file_of(runtime, project).unlink(missing_ok=True)


def add_folder(runtime: Runtime, folder: Path) -> None:
    """One to which a variable has moved the user's own settings."""
    write_file(file_of(runtime, folder).with_suffix(".folder"), os.fsencode(folder))


def folders(runtime: Runtime) -> list[str]:
    files = (home() / "installs" / runtime.name).glob("*.folder")
    return sorted(os.fsdecode(file.read_bytes()) for file in files)
