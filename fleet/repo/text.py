"""Names and output from a repository, which may be any bytes, as text that is safe to keep.

A byte that is not UTF-8 is spelled `\\xe9`, so two such names stay apart and can be opened again.
"""

import os
import re
from typing import TypeVar, cast

T = TypeVar("T")
SPELLED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(value: T) -> T:
    """A text, or lists and dictionaries of texts, with what a database would refuse spelled out."""
    if isinstance(value, str):
        return cast(T, UNSTORABLE.sub(spell, value))
    if isinstance(value, list):
        return cast(T, [storable(each) for each in value])
    if isinstance(value, dict):
        return cast(T, {storable(key): storable(each) for key, each in value.items()})
    return value


def spell(character: re.Match[str]) -> str:
    # Python holds a stray byte of a file's name in the low half of a surrogate.
    return f"\\x{ord(character[0]) & 0xFF:02x}"


def on_disk(name: str) -> str:
    """The file's name that a spelled name stands for."""
    spelled = name.encode(errors="surrogateescape")
    return os.fsdecode(SPELLED_BYTE.sub(lambda byte: bytes([int(byte[1], 16)]), spelled))
