"""`covers`, which people and models spell in many ways, as git pathspecs from the top."""

import os
import re

from adepts.workpad.files import Pad
from fleet.errors import Problem

EXCLUDE = ":!"
MAGIC = re.compile(r"!|:[/!^]+:?|:\((?:(?:top|exclude|glob),?)+\)")
MARK_OF_EXCLUSION = re.compile(r"[!^]|exclude")
SEPARATOR = re.compile(r"[;\n]|,(?![\w,]{0,20}\))")  # but not the comma of `:(top,exclude)`
WORD = re.compile(r"""[^\s"`]*(?:"[^"]+"|`[^`]+`)|'[^']+'|\S+""")


def tidy(written: str) -> str:
    """One spelling: from the top of the repository, and after `:!` if it is left out."""
    pattern = re.sub(r'["`]', "", written).strip(" ',;")
    pattern = re.sub(r"\\(?=\w|$)", "/", pattern)  # as on Windows
    magic = MAGIC.match(pattern)
    marks = magic[0] if magic else ""
    path = re.sub(r"^(\./|/)+", "", pattern.removeprefix(marks)) or "."
    return EXCLUDE + path if MARK_OF_EXCLUSION.search(marks) else path


def included(covers: list[str]) -> list[str]:
    """As in git, exclusions alone are taken from everything."""
    patterns = [pattern for pattern in covers if not pattern.startswith(EXCLUDE)]
    if covers and not patterns:
        return ["."]
    return patterns


def excluded(covers: list[str]) -> list[str]:
    return [pattern.removeprefix(EXCLUDE) for pattern in covers if pattern.startswith(EXCLUDE)]


def spellings(pattern: str) -> set[str]:
    """Whoever writes `src/**/*.py` means `src/a.py` too."""
    return {pattern, pattern.replace("**/", "") or "."}


def for_git(covers: list[str]) -> list[str]:
    specs = []
    for magic, patterns in (("top", included(covers)), ("top,exclude", excluded(covers))):
        for pattern in patterns:
            paths = ("" if path == "." else path for path in spellings(pattern))
            specs += [f":({magic}){path}" for path in paths]
    return specs


def words_in(typed: str) -> list[str]:
    """Paths or slugs, parted by commas, spaces or lines. Quotes keep one with a space whole."""
    return [word for piece in SEPARATOR.split(typed) for word in WORD.findall(piece)]


def understood(pad: Pad, typed: list[str]) -> list[str]:
    """What was typed for a new domain. Whatever could never match is refused."""
    covers = []
    for text in typed:
        is_one_path = bool(text) and os.path.lexists(pad.checkout / text)
        for word in [text] if is_one_path else words_in(text):
            covers.append(tidy(word.replace(f"{pad.checkout}/", "/")))
    for pattern in covers:
        path = pattern.removeprefix(EXCLUDE)
        if path.startswith(":"):
            raise bad_covers(pattern, f"uses a kind of pathspec other than {EXCLUDE}")
        if "{" in path:
            raise bad_covers(pattern, "has a brace, which git does not expand. Write each path")
        if path.startswith("~") or ".." in path.split("/"):
            raise bad_covers(pattern, "must start at the top of the repository, and stay inside it")
    if covers and len(excluded(covers)) == len(covers):
        raise bad_covers(covers[0], "only leaves files out. Name a folder to take them from")
    return list(dict.fromkeys(covers))


def bad_covers(pattern: str, why: str) -> Problem:
    return Problem("bad-covers", f"In covers, `{pattern}` {why}.")
