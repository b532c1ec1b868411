"""Reading what a runtime hands to a hook, and the transcript that it names."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from fleet.text import storable

Json = dict[str, Any]

LONGEST_TEXT = 200_000
LONGEST_PROMPT = 1024 * 1024
LONGEST_NAME = 255
LONGEST_PATH = 4096
TAIL_BYTES = 512 * 1024
PATCHED_FILE = re.compile(r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)


class ToolCall(NamedTuple):
    name: str
    arguments: Json
    cwd: str

    @classmethod
    def of(cls, payload: Json) -> "ToolCall":
        arguments = payload.get("tool_input")
        if not isinstance(arguments, dict):
            arguments = {"command": arguments}
        return cls(clean(payload.get("tool_name")), arguments, clean(payload.get("cwd")))

    def text(self, *names: str) -> str:
        """The first of these arguments that was given. A list is taken for a command's words."""
        value = next(filter(None, map(self.arguments.get, names)), "")
        if not isinstance(value, list):
            return str(value)
        words = [str(word) for word in value]
        is_script = len(words) == 3 and words[0].endswith("sh") and words[1] in ("-c", "-lc")
        return words[2] if is_script else shlex.join(words)


def patched_files(patch: str) -> list[str]:
    return [path.strip() for path in PATCHED_FILE.findall(patch)]


def clean(value: object, limit: int = LONGEST_TEXT) -> str:
    return storable(str(value or ""))[:limit]


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def as_objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def object_in(path: Path) -> Json:
    """A runtime's JSON file, which may be missing or half written."""
    with suppress(OSError, ValueError, RecursionError):
        if path.is_file():
            return as_object(json.loads(path.read_bytes()))
    return {}


def transcript_tail(payload: Json, containing: bytes) -> Iterator[Json]:
    """Records near the end of the runtime's JSON-lines transcript, newest first."""
    try:
        with open(payload.get("transcript_path") or "", "rb") as file:
            size = os.fstat(file.fileno()).st_size
            file.seek(max(0, size - TAIL_BYTES))
            lines = file.read().splitlines()
    except OSError:
        return
    for line in reversed(lines):
        if containing not in line:
            continue
        try:
            yield json.loads(line)
        except ValueError:
            continue  # cut by the seek, or still being written
