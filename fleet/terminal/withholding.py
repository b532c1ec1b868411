"""Keeping the secrets of a command line and an environment off the disk.

Each is stored as a mark that holds its digest. The value stays in this process's memory. After the
worker's own restart, a mark is filled in only with a value that has the same digest.
"""

import hmac
import os
import re
from collections.abc import Iterable, Mapping
from itertools import pairwise

from fleet.home import home, write_file
from fleet.terminal import secrets
from fleet.terminal.command_lines import is_flag

MARK = re.compile(r"\[withheld \w{16}\]")
SECRET_NAME = re.compile(
    r"(?i)(key|token|secret|pass(w(or)?d|phrase)?|credentials?|cookie)(?![a-z])"
    r"|(?<![a-z])(auth|authorization|dsn|pat|pin|pwd?)(?![a-z])"
)
# Where a flag's value may carry a secret that has no known shape
PLACE_FOR_A_SECRET = re.compile(
    r"""
    (key|token|secret|passw(or)?d|credentials?|authorization|cookie) ["']? \s* [=:] \s* ["']? \w
    | \b(env|(http_)?headers) (["']? \s* [=:] \s* \{ | \.\S+=)  # a table of anything
    | \bbearer\s
    | ://[^/\s]*@  # a user, and perhaps a password, in an address
    """,
    re.IGNORECASE | re.VERBOSE,
)
LONG_WORD = re.compile(r"[A-Za-z0-9+]{16,}")
SWITCH = re.compile(r"(?i)\d?|true|false|yes|no|on|off")

values: dict[str, str] = {}  # by mark


def mark_of(value: str) -> str:
    """The key stays on this host, so a backup's digests cannot be guessed at."""
    key_file = home() / "withholding.key"
    if not key_file.exists():
        write_file(key_file, os.urandom(32))
    digest = hmac.digest(key_file.read_bytes(), os.fsencode(value), "sha256")
    return f"[withheld {digest.hex()[:16]}]"


def withhold(value: str) -> str:
    mark = mark_of(value)
    values[mark] = value
    return mark


def offer(candidates: Iterable[str]) -> None:
    """Values that may be what a mark stands for."""
    for value in candidates:
        withhold(value)


def is_missing(text: str) -> bool:
    return any(mark not in values for mark in MARK.findall(text))


def filled_in(text: str) -> str:
    return MARK.sub(lambda mark: values[mark[0]], text)


def from_command(command: list[str]) -> list[str]:
    return [from_word(word, before) for before, word in pairwise(["", *command])]


def from_word(word: str, before: str) -> str:
    if is_flag(word):
        name, _, value = word.partition("=")
        return f"{name}={withhold(value)}" if is_secret_word(value, name) else word
    return withhold(word) if is_secret_word(word, before) else word


def is_secret_word(word: str, before: str) -> bool:
    """`before` may name it, as in `--api-key X` or a wrapper's `--setenv API_KEY X`."""
    name = re.fullmatch(r"--(?:\w+-)*(\w+)|([A-Z_\d]+)", before)  # of a flag, its last word
    if name and is_named_as_secret(name[1] or name[2], word):
        return True
    return bool(PLACE_FOR_A_SECRET.search(word) or secrets.spans(word))


def from_variables(env: Mapping[str, str]) -> dict[str, str]:
    return {
        name: withhold(value) if is_secret_variable(name, value) else value
        for name, value in env.items()
    }


def is_secret_variable(name: str, value: str) -> bool:
    if names_files(value):
        return False
    looks_random = any(
        re.search(r"\d", word) and not word.isdecimal() for word in LONG_WORD.findall(value)
    )
    return looks_random or is_named_as_secret(name, value) or is_secret_word(value, "")


def is_named_as_secret(name: str, value: str) -> bool:
    return bool(SECRET_NAME.search(name)) and not SWITCH.fullmatch(value) and not names_files(value)


def names_files(value: str) -> bool:
    """One path, or a list like PATH. A random key may begin with a slash too."""
    return any(
        os.path.isabs(path) and os.path.lexists(path)  # noqa: PTH117
        for path in value.split(os.pathsep)
    )
