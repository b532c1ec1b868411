"""The shapes of secrets that we know. Many have none, so finding them is no promise."""

import re
from bisect import bisect
from typing import NamedTuple

MASK = "[masked]"
SHORTEST_KEY = 16


class Shape(NamedTuple):
    """Its pattern opens with plain letters, which are found many times faster than a class."""

    pattern: re.Pattern[str]  # the group `secret` is masked, or else the whole match
    any_case: bool = False  # then the pattern is in lower case


def key(opening: str, rest: str) -> Shape:
    """A token that is known by how it opens, and that is not the end of another word."""
    begins_a_word = rf"(?:(?<![A-Za-z0-9]{opening})|(?<=\\[nt]{opening}))"
    return Shape(re.compile(opening + begins_a_word + rest))


def setting(name: str) -> Shape:
    """`NAME = value`, where the value has a digit, as a word of code or prose seldom has."""
    value = r"(?=[\w/+.~!@#$%^&*-]{0,40}\d)[\w/+.~!@#$%^&*=-]{12,}"
    return Shape(re.compile(rf"{name}\\?[\"']? ?[=:] ?\\?[\"']?(?P<secret>{value})"), any_case=True)


# To its end line or, where that was cut off, as far as the text looks like a key
PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-*"
    r"(?:(?>(?:[^-]|-(?!----)){0,16000})-----END [A-Z ]{0,40}-*|(?:[\s\\\d→+]{1,20}[\w+/=]{16,})*)"
)
SHAPES = (
    Shape(re.compile(PRIVATE_KEY)),
    key("sk-", r"[\w-]{20,}"),
    Shape(re.compile(r"_live_(?<=[sr]k_live_)(?P<secret>\w{16,})")),
    key("gh", r"[pousr]_\w{30,}"),
    key("github_pat_", r"\w{20,}"),
    key("glpat-", r"[\w-]{20,}"),
    key("A", r"(?:[KS]IA[A-Z0-9]{16,}|Iza[\w-]{35,})"),
    key("xox", r"[a-z]-[\w-]{10,}"),
    key("npm_", r"[A-Za-z0-9]{36,}"),
    key("hf_", r"[A-Za-z0-9]{34,}"),
    key("fleet_", r"[\w-]{40,}"),
    key("eyJ", r"[\w-]{8,2000}+\.eyJ[\w-]{8,}\.[\w-]{8,}"),
    Shape(re.compile(r"://[^\s:/@]{0,80}:(?!\[masked\])(?P<secret>[^\s/]{1,200})@")),
    Shape(re.compile(r"bearer (?P<secret>(?=[\w.~+/-]{0,40}\d)[\w.~+/=-]{16,})"), any_case=True),
    Shape(re.compile(r"authorization: basic (?P<secret>[\w+/=]{8,})"), any_case=True),
    setting("passw(?:or)?d"),
    setting("secret(?:[_-]?(?:access[_-]?)?key)?"),
    setting("api[_-]?key"),
    setting("token"),
)


def spans(text: str) -> list[tuple[int, int]]:
    lowered = text.encode(errors="replace").lower().decode()  # `str.lower` may change the length
    found = []
    for pattern, any_case in SHAPES:
        subject = lowered if any_case else text
        match = pattern.search(subject)  # on short texts, much quicker than `finditer`
        while match:
            found.append(match.span(match.lastgroup or 0))
            match = pattern.search(subject, match.end())
    return sorted(found)


def lines_with_one(text: str) -> list[int]:
    """The number of each line on which a secret begins."""
    line_ends = [end.start() for end in re.finditer("\n", text)]
    return sorted({bisect(line_ends, start) + 1 for start, _ in spans(text)})


def keys_in(text: str) -> set[str]:
    """Those that their own form gives away. A setting's value may be only an expression."""
    patterns = [pattern for pattern, any_case in SHAPES if not any_case]
    found = {match[match.lastgroup or 0] for each in patterns for match in each.finditer(text)}
    return {each for each in found if len(each) >= SHORTEST_KEY and re.search(r"\d", each)}


def masked(text: str) -> str:
    return replaced(text, spans(text), MASK)


def replaced(text: str, in_order: list[tuple[int, int]], mark: str) -> str:
    pieces = []
    position = 0
    for start, end in in_order:
        if start >= position:
            pieces += [text[position:start], mark]
        position = max(position, end)
    return "".join([*pieces, text[position:]])
