"""Taking values out of JSON that may hold anything. One of the wrong type counts as missing."""

import json
from datetime import UTC, datetime

from fleet.terminal.payloads import LONGEST_NAME, Json, as_objects
from fleet.text import storable

MOST_TOKENS = 10**12
IMAGE = "[image]"


def as_text(value: object) -> str:
    if not isinstance(value, str):
        return ""
    return value if value.isascii() and "\0" not in value else storable(value)


def as_name(value: object) -> str:
    return as_text(value)[:LONGEST_NAME] if value else ""


def as_count(value: object) -> int:
    if isinstance(value, int) and 0 < value <= MOST_TOKENS:
        return int(value)
    return 0


def as_time(value: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(as_text(value))
    except ValueError:
        return None
    if not 1970 <= moment.year < 3000:
        return None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def parsed(text: str) -> Json | None:
    """The object that a text holds, if it holds one."""
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def text_of(content: object) -> str:
    """A message's words, whether it is a string or a list of blocks. Images are left out."""
    if isinstance(content, str):
        return as_text(content)
    blocks = as_objects(content)
    texts = [text for block in blocks if "text" in block and (text := as_text(block["text"]))]
    if not texts and any(map(is_image, blocks)):
        return IMAGE
    return "\n".join(texts)


def is_image(block: Json) -> bool:
    return "image" in as_text(block.get("type")) or "inlineData" in block


def call_in_short(tool: str, arguments: Json) -> str:
    names = ("command", "file_path", "filePath", "path", "url")
    subject = next(filter(None, (as_text(arguments.get(name)) for name in names)), "")
    return f"{tool} {subject}".strip()


def spelled_out(value: object, depth: int = 6) -> str:
    """Arguments as plain lines. In JSON, escapes would hide their words from masking and search."""
    if not isinstance(value, dict | list):
        return as_text(str(value))
    if depth == 0:
        return "…"
    if isinstance(value, list):
        return "\n".join(spelled_out(item, depth - 1) for item in value)
    lines = []
    for name, item in value.items():
        text = spelled_out(item, depth - 1)
        gap = "\n" if "\n" in text else " "
        lines.append(f"{as_text(name)}:{gap}{text}")
    return "\n".join(lines)
