"""A runtime's settings file, which is the user's, and of which we lose nothing."""

import copy
import json
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fleet.errors import Problem
from fleet.home import write_file
from fleet.terminal import jsonc
from fleet.terminal.runtime import Json

if TYPE_CHECKING:
    from tomlkit import TOMLDocument


def text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""


def read(path: Path, allow_comments: bool = False) -> Json:
    """JSON or TOML, as its name says."""
    if path.suffix == ".toml":
        return toml_in(path).unwrap()
    try:
        text = text_of(path)
        settings = jsonc.loads(text) if allow_comments else json.loads(text.rstrip() or "{}")
    except ValueError as error:
        raise Problem("settings-unreadable", f"{path} is not JSON ({error}). Mend it.") from error
    if not isinstance(settings, dict):
        raise Problem("settings-unreadable", f"{path} must hold a JSON object. Mend it.")
    return settings


def toml_in(path: Path) -> "TOMLDocument":
    import tomlkit

    try:
        return tomlkit.parse(text_of(path))
    except (ValueError, tomlkit.exceptions.TOMLKitError) as error:
        raise Problem("settings-unreadable", f"{path} is not TOML ({error}). Mend it.") from error


def merged(theirs: Any, ours: Any) -> Any:
    if isinstance(theirs, list) and isinstance(ours, list):
        return theirs + [item for item in ours if item not in theirs]
    if not (isinstance(theirs, dict) and isinstance(ours, dict)):
        raise Problem("settings-unreadable", f"The settings hold {theirs!r} where hooks belong.")
    both = {key: merged(theirs[key], ours[key]) for key in theirs.keys() & ours.keys()}
    return theirs | ours | both


def unmerged(theirs: Any, ours: Any) -> Any:
    """Undoes `merged`. A list or an object that held only ours goes too."""
    if isinstance(theirs, list) and isinstance(ours, list):
        return [item for item in theirs if item not in ours]
    if not (isinstance(theirs, dict) and isinstance(ours, dict)):
        return theirs
    rest = {key: unmerged(value, ours.get(key)) for key, value in theirs.items()}
    return {key: value for key, value in rest.items() if value or key not in ours}


def set_entry(path: Path, table: str, name: str, entry: Json | None) -> None:
    """In one table of a JSON or TOML file. None removes the entry, and then an empty table."""
    before = read(path, allow_comments=True)
    meant = copy.deepcopy(before)
    put(meant, table, name, entry)
    if path.suffix != ".toml":
        save(path, meant, before)
        return
    import tomlkit

    document = toml_in(path)
    appended = f"{document.as_string()}\n{tomlkit.dumps({table: {name: entry or {}}})}"
    put(document, table, name, entry)
    # A table put in among dotted keys would swallow the keys after it, so the result is checked.
    edited = document.as_string()
    if entry is None and not text_of(path).endswith("\n\n"):
        edited = edited.rstrip("\n") + "\n"  # less the empty line that was put before our table
    for text in (edited, appended):
        with suppress(tomlkit.exceptions.TOMLKitError):
            if tomlkit.parse(text).unwrap() == meant:
                save_text(path, text)
                return
    detail = f"{path} cannot be edited safely. Write each of its {table} as [{table}.NAME]."
    raise Problem("settings-unreadable", detail)


def put(document: MutableMapping[str, Any], table: str, name: str, entry: Json | None) -> None:
    if table not in document:
        document[table] = {name: entry}
    elif entry:
        document[table][name] = entry
    elif len(document[table]) > 1:
        del document[table][name]
    else:
        del document[table]


def save(path: Path, settings: Json, before: Json) -> None:
    """Write what changed. A plain file with nothing left in it is removed."""
    if settings == before:
        return
    text = text_of(path)
    has_a_layout_of_its_own = bool(before and settings) and text != as_json(before)
    if has_a_layout_of_its_own or not jsonc.is_plain(text):
        try:
            text = jsonc.with_value(text, settings)
        except ValueError as error:
            detail = f"{path} has a key with no quotes round it. Add them."
            raise Problem("settings-unreadable", detail) from error
    elif settings or path.is_symlink():
        text = as_json(settings)
    else:
        text = ""
    save_text(path, text)


def as_json(settings: Json) -> str:
    return json.dumps(settings, indent=2, ensure_ascii=False) + "\n"


def save_text(path: Path, text: str) -> None:
    if not text.strip() and not path.is_symlink():
        path.unlink()
        return
    mode = 0o644
    if path.exists():
        mode = path.stat().st_mode & 0o777
        if b"\r\n" in path.read_bytes():
            text = text.replace("\n", "\r\n")
    write_file(path.resolve(), text, mode)
