"""Searching with a person's regular expression, in bounded time.

Patterns mean what they mean to `re`. The `regex` package runs them, because it has a timeout.
"""

import re

from fleet.errors import Problem

TOKEN = r"""(?xs)
      \\N\{[^}]*\} | \\. | \(\?\#[^)]*\)                      # an escape or a comment
    | \[ (?P<members> \^?+ \]?+ (?: \\. | [^\]\\] )* ) \]     # a set
    | \{ (?!\}) (?P<least> \d* ) (?: ,\d* )? \}               # a count
    | .
"""
# `regex` writes repeats out as it compiles, and its timeout does not cover that.
LARGEST_SIZE = 50_000


def check(pattern: str) -> None:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise Problem("bad-pattern", f"That is not a regular expression: {error}.") from error
    if size_written_out(pattern) > LARGEST_SIZE:
        raise Problem("bad-pattern", "That repeats too much to match in time. Use lower counts.")


def search(pattern: str, text: str, seconds: float) -> bool:
    """Whether the pattern occurs, in any case. Raises TimeoutError if it cannot tell in time."""
    import regex  # too slow to load in a hook that has no such gate

    if size_written_out(pattern) > LARGEST_SIZE:
        raise TimeoutError
    compiled = regex.compile(re.sub(TOKEN, without_extensions, pattern), regex.IGNORECASE)
    # The timeout counts the whole process's time, so other threads must wait meanwhile.
    return bool(compiled.search(text, timeout=seconds, concurrent=False))


def without_extensions(token: re.Match[str]) -> str:
    """To `re`, `{d}` and `[:alpha:]` are plain characters. To `regex` they are not."""
    if token[0] == "{":
        return r"\{"
    if token["members"]:
        members = re.sub(r"(\\.)|\[", lambda found: found[1] or r"\[", token["members"])
        return f"[{members}]"
    return token[0]


def size_written_out(pattern: str) -> int:
    """About how long the pattern would be, with each repeat that it demands written out."""
    size = 0
    last_item = 0
    open_groups = []  # the size at which each began
    for token in re.finditer(TOKEN, pattern):
        if token[0] == "(":
            open_groups.append(size)
        elif token[0] == ")" and open_groups:
            last_item = size - open_groups.pop()
        elif token[0] == "+":
            size += last_item
        elif token["least"]:
            size += last_item * int(token["least"])
        else:
            last_item = 1
            size += 1
    return size
