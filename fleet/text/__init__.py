"""Text from outside, made fit for where it goes. No Django.

into a database   `storable` drops what it would refuse. `spelled` keeps that, for files' names.
onto a screen     `inert`, for a page or a terminal
into our words    `one_line`, for a prompt, a cell or an alert

A text that is to be typed into an agent is never changed: `fleet.terminal.pasting` refuses it.
"""

import os
import re
from typing import TypeVar, cast

T = TypeVar("T")
# Each is compiled when it is first used, since a hook waits for this module.
UNSTORABLE = r"[\x00\ud800-\udfff]"
SPELLED_BYTE = rb"\\x([89a-f][0-9a-f])"
CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]"
# With the marks that turn the direction of text, by which a command could read as another
UNSAFE_TO_SHOW = rf"{CONTROL}|[\u202a-\u202e\u2066-\u2069]"
ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
LINE_END = r"\r\n?|[\u2028\u2029]"


def is_storable(value: object) -> bool:
    """Whether it holds, at any depth, no text that a database would refuse."""
    if isinstance(value, dict):
        return is_storable([*value.keys(), *value.values()])
    if isinstance(value, list):
        return all(map(is_storable, value))
    return not (isinstance(value, str) and re.search(UNSTORABLE, value))


def storable(text: str) -> str:
    text = text.replace("\0", "")
    return text if text.isascii() else text.encode(errors="replace").decode()


def spelled(value: T) -> T:
    """A text, or lists and dictionaries of texts, with each byte that is not UTF-8 as `\\xe9`.

    So two such names stay apart, and `on_disk` can open them again.
    """
    if isinstance(value, str):
        # Python holds a stray byte of a file's name in the low half of a surrogate.
        return cast(T, re.sub(UNSTORABLE, lambda stray: f"\\x{ord(stray[0]) & 0xFF:02x}", value))
    if isinstance(value, list | tuple):
        return cast(T, [spelled(each) for each in value])
    if isinstance(value, dict):
        return cast(T, {spelled(key): spelled(each) for key, each in value.items()})
    return value


def on_disk(name: str) -> str:
    """The file's name that a spelled name stands for."""
    content = name.encode(errors="surrogateescape")
    return os.fsdecode(re.sub(SPELLED_BYTE, lambda byte: bytes([int(byte[1], 16)]), content))


def inert(text: str) -> str:
    """Without what a terminal would act on. HTML is left for the template to escape."""
    return re.sub(
        UNSAFE_TO_SHOW, "\ufffd", re.sub(LINE_END, "\n", re.sub(ESCAPE_SEQUENCE, "", text))
    )


def one_line(text: str, limit: int = 300) -> str:
    """At most `limit` characters, of which the last is a mark if it was cut."""
    line = " ".join(re.sub(UNSAFE_TO_SHOW, " ", re.sub(ESCAPE_SEQUENCE, "", text)).split())
    return line if len(line) <= limit else f"{line[: limit - 1].rstrip()}…"


def some(names: list[str], most: int = 15, total: int = 0) -> str:
    """The first few names. Give the `total` if `names` is itself only a beginning."""
    shown = names[:most]
    more = max(total, len(names)) - len(shown)
    if more:
        return f"{', '.join(shown)} and {more} more"
    return ", ".join(shown)
