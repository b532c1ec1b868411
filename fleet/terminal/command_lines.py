"""The command line of a running process: which program it is, and which of its flags last."""

import re
from itertools import pairwise, takewhile
from typing import NamedTuple

from fleet.terminal import SHELLS

INTERPRETER = re.compile(r"(?i)node(js)?[-\d.]*|bun|deno|python[\d.]*|ld-(linux|musl).*")
# Those of an interpreter's flags whose value is the next word
TAKE_A_VALUE = ("-r", "--require", "--import", "--loader", "--library-path", "--argv0", "-W", "-X")


def plain_name(path: str) -> str:
    """A program's name, without its file's ending or the marks of a Nix wrapper."""
    name = path.rpartition("/")[2]
    name = re.sub(r"^\.+(.+?)(-(un)?wrapped_*)+$", r"\1", name)
    return re.sub(r"\.([cm]?js|py|exe)$", "", name)


def is_shell(argv: list[str]) -> bool:
    return plain_name(program_of(argv)).removeprefix("-") in SHELLS


def without_interpreter(argv: list[str]) -> list[str]:
    """The program's own file, and its arguments."""
    words = list(argv)
    while words and INTERPRETER.fullmatch(plain_name(words[0])):
        del words[0]
        while words and (words[0].startswith("-") or words[0] == "run"):
            del words[: 2 if words[0] in TAKE_A_VALUE else 1]
    return words or list(argv)


def program_of(argv: list[str]) -> str:
    return without_interpreter(argv)[0] if argv else ""


class Flags(NamedTuple):
    """A runtime's flags, set off by spaces. Any other takes the next word, unless that is a flag."""

    switches: str = ""  # take no value
    lists: str = ""  # take every word up to the next flag
    once: str = "--continue --resume"  # choose a conversation or a first prompt, or make a worktree

    def lasting(self, arguments: list[str]) -> list[str]:
        """Words that belong to no flag are a prompt, or name a conversation, and so go too."""
        flags = (group for group in self.groups(arguments) if is_flag(group[0]))
        ending = ("--", *self.once.split())
        return [word for group in flags if name_of(group[0]) not in ending for word in group]

    def without(self, names: tuple[str, ...], arguments: list[str]) -> list[str]:
        return self.setting(names, [], arguments)

    def setting(
        self, names: tuple[str, ...], wanted: list[list[str]], arguments: list[str]
    ) -> list[str]:
        """The arguments, with no flag of these names but the wanted ones."""
        given = self.groups(arguments)
        kept = [group for group in given if group in wanted or name_of(group[0]) not in names]
        added = [group for group in wanted if group not in given]
        return [word for group in (*added, *kept) for word in group]

    def groups(self, arguments: list[str]) -> list[list[str]]:
        """Each flag with its values, `--` with all that follows, and each other word by itself."""
        found: list[list[str]] = []
        while arguments:
            word, *following = arguments
            values = self.values_of(word, following) if is_flag(word) else []
            found.append(arguments if word == "--" else [word, *values])
            arguments = arguments[len(found[-1]) :]
        return found

    def values_of(self, flag: str, following: list[str]) -> list[str]:
        holds_its_value = flag != name_of(flag)
        if holds_its_value or flag in self.switches.split():
            return []
        values = list(takewhile(lambda word: not is_flag(word), following))
        return values if flag in self.lists.split() else values[:1]


def is_flag(word: str) -> bool:
    """A text may start with a dash, but a flag's name has no space."""
    return bool(re.match(r"--?[\w-]+(=|\Z)|--\Z", word))


def name_of(flag: str) -> str:
    return flag.partition("=")[0] if flag.startswith("--") else flag[:2]


def value_of(flags: tuple[str, ...], argv: list[str]) -> str:
    """What follows the first of these flags, as the next word or after `=`."""
    for word, following in pairwise([*argv, ""]):
        name, has_value, value = word.partition("=")
        if name in flags:
            return value if has_value else following
    return ""
