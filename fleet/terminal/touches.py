"""Which files a tool call names, as far as its arguments show. A script's own doings are unseen."""

import os
import re
from typing import NamedTuple

from fleet.terminal import shell
from fleet.terminal.payloads import LONGEST_PATH

MOST_FILES = 100
LONGEST_LINE = 20_000  # of a command that is parsed for its files
CHANGE_THEIR_OPERANDS = ("rm", "mv", "tee", "touch", "truncate")
ONLY_NAME_THEIRS = ("echo", "printf", "ls", "find", "fleet", "mkdir")
# Only switches may stand before the `i`. In `-Ilib` or `-Mstrict` it is part of a value.
IN_PLACE = re.compile(r"-[\dEablnprsuwz]*i|--in-place")
LIKE_A_FILE = re.compile(r"[^\s*?$=|:-][^\n*?$=|:]*")


class Touched(NamedTuple):
    """Absolute paths, if the call's folder is known."""

    read: list[str]
    edited: list[str]


def by_a_file_tool(paths: list[str], cwd: str, only_reads: bool) -> Touched:
    found = resolved(paths, cwd)
    return Touched(read=found, edited=[]) if only_reads else Touched(read=[], edited=found)


def by_a_shell(line: str, cwd: str, patched: list[str]) -> Touched:
    read: list[str] = []
    edited = resolved(patched, cwd)
    for command in shell.commands(line) if len(line) <= LONGEST_LINE else []:
        program, arguments = command.program, command.arguments
        if program == "cd" and arguments:
            cwd = os.path.join(cwd, arguments[-1])  # noqa: PTH118
            continue
        if program == "git" and arguments[:1] in (["rm"], ["mv"]):
            program, *arguments = arguments
        files = [word for word in arguments if is_like_a_file(word)]
        is_in_place = program in ("sed", "perl") and any(map(IN_PLACE.match, arguments))
        if program in CHANGE_THEIR_OPERANDS or is_in_place:
            edited += resolved(files, cwd)
        elif program == "cp":
            edited += resolved(files[-1:], cwd)
        elif program not in ONLY_NAME_THEIRS:
            read += resolved(files, cwd)
        edited += resolved(command.writes, cwd)
    return Touched(read[:MOST_FILES], edited[:MOST_FILES])


def is_like_a_file(word: str) -> bool:
    return ("/" in word or "." in word.strip(".")) and bool(LIKE_A_FILE.fullmatch(word))


def resolved(paths: list[str], cwd: str) -> list[str]:
    usable = (path for path in paths[:MOST_FILES] if len(path) <= LONGEST_PATH)
    return [os.path.normpath(os.path.join(cwd, path)) for path in usable]  # noqa: PTH118
