"""Keeping the secrets of a command line and an environment off the disk.

Each is stored as a mark that holds its digest. The value stays in this process's memory. After the
worker's own restart, a mark is filled in only with a value that has the same digest.
"""

import hmac
import os
import re
from collections.abc import Iterable, Mapping
from itertools import pairwise

from fleet.home import home, made_once
from fleet.terminal import secrets
from fleet.terminal.command_lines import is_flag

MARK = re.compile(r"\[withheld \w{16}\]")
SECRET_NAME = re.compile(
    r"(?i)(keys?|token|secrets?|pass(w(or)?d|phrase)?|credentials?|cookies?|headers)(?![a-z])"
    r"|(?<![a-z])(auth|authorization|dsn|pat|pin|pwd?)(?![a-z])"
)
# Where a flag's value may carry a secret that has no known shape
PLACE_FOR_A_SECRET = re.compile(
    r"""
    ((?<!env_)key|token|secret|passw(or)?d|pwd|credentials?|authorization|cookie) ["']? \s* [=:] \s* ["']? \w
    | \b(env|(http_)?headers) (["']? \s* [=:] \s* \{ | \.\S+=)  # a table of anything
    | \bbearer\s
    | ://[^/\s]*@  # a user, and perhaps a password, in an address
    """,
    re.IGNORECASE | re.VERBOSE,
)
LONG_WORD = re.compile(r"[A-Za-z0-9+]{16,}")
NIX_STORE = re.compile(r"/nix/store/\w{32}-")
ASSIGNMENT = re.compile(r"([A-Z_][A-Z_\d]*)=(.*)", re.DOTALL)
SWITCH = re.compile(r"(?i)\d?|true|false|yes|no|on|off")

values: dict[str, str] = {}  # by mark


def mark_of(value: str) -> str:
    """The key stays on this host, so a backup's digests cannot be guessed at."""
    key = made_once(home() / "withholding.key", os.urandom(32))
    digest = hmac.digest(key, os.fsencode(value), "sha256")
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
    """`before` may name it, as in `--api-key X`, or in a wrapper's `--setenv API_KEY X`."""
    if is_flag(word):
        name, equals, value = word.partition("=")
        return name + equals + (value and from_word(value, name))
    assignment = ASSIGNMENT.fullmatch(word)
    if assignment:
        return f"{assignment[1]}={from_word(assignment[2], assignment[1])}"
    if ASSIGNMENT.fullmatch(f"{before}="):
        is_secret = is_secret_variable(before, word)
    else:
        name = before.rpartition("-")[2] if is_flag(before) else ""  # a flag's last word
        is_secret = is_named_as_secret(name, word) or holds_secret(word)
    return withhold(word) if is_secret else word


def holds_secret(text: str) -> bool:
    return bool(PLACE_FOR_A_SECRET.search(text) or secrets.spans(text))


def from_variables(env: Mapping[str, str]) -> dict[str, str]:
    return {
        name: withhold(value) if is_secret_variable(name, value) else value
        for name, value in env.items()
    }


def is_secret_variable(name: str, value: str) -> bool:
    if names_files(value):
        return False
    looks_random = any(
        re.search(r"\d", word) and not word.isdecimal()
        for word in LONG_WORD.findall(NIX_STORE.sub("/", value))
    )
    return looks_random or is_named_as_secret(name, value) or holds_secret(value)


def is_named_as_secret(name: str, value: str) -> bool:
    is_a_setting = SWITCH.fullmatch(value) or name.endswith("_MS") or names_files(value)
    return bool(SECRET_NAME.search(name)) and not is_a_setting


def names_files(value: str) -> bool:
    """One path, or a list like PATH. A random key may begin with a slash too."""
    paths = [path for path in value.split(os.pathsep) if path.startswith("/") and path.strip("/")]
    return value.startswith("/") and any(map(os.path.lexists, paths))
