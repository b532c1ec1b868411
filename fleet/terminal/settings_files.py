"""A runtime's settings file, which is the user's, and of which we lose nothing."""

import json
from pathlib import Path
from typing import Any

from fleet.errors import Problem
from fleet.home import write_file
from fleet.terminal import jsonc
from fleet.terminal.runtime import Json


def text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""


def read_settings(path: Path, allow_comments: bool = False) -> Json:
    try:
        text = text_of(path)
        if allow_comments:
            text = jsonc.without_comments(text)
        settings = json.loads(text) if text.strip() else {}
    except ValueError as error:
        raise Problem("settings-unreadable", f"{path} is not JSON ({error}). Mend it.") from error
    if not isinstance(settings, dict):
        raise Problem("settings-unreadable", f"{path} must hold a JSON object. Mend it.")
    return settings


def merged(theirs: Any, ours: Any) -> Any:
    if isinstance(theirs, list) and isinstance(ours, list):
        return theirs + [item for item in ours if item not in theirs]
    if not (isinstance(theirs, dict) and isinstance(ours, dict)):
        raise Problem("settings-unreadable", f"The settings hold {theirs!r} where hooks belong.")
    both = {key: merged(theirs[key], ours[key]) for key in theirs.keys() & ours.keys()}
    return theirs | ours | both


def save(path: Path, settings: Json, before: Json) -> None:
    """Write what changed. A plain file with nothing left in it is removed."""
    if settings == before:
        return
    text = text_of(path)
    if jsonc.has_comments(text):
        text = jsonc.with_value(text, settings)
    elif settings or path.is_symlink():
        text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    else:
        path.unlink()
        return
    mode = path.stat().st_mode & 0o777 if path.exists() else 0o644
    write_file(path.resolve(), text, mode)
