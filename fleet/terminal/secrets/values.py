"""Telling a secret from what else stands in its place: code, a placeholder, a word."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

SHORTEST_KEY = 20
JUDGED = 120  # characters of a value are enough to tell what it is
CHUNK = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
ALPHANUMERIC = re.compile(r"[A-Za-z0-9]+")
PLACEHOLDER = re.compile(
    r"""
    \$(?:[A-Z_][A-Z_0-9]*|[a-z_]+(?:[A-Z][a-z]+)*)(?:$|[/:"'`.,;)&\\ $\[-]) | \$\d?$
    | \$[({] | [\#%{]\{ | %\(\w+\)
    | \{[\w.\[\]'"()]*\} | <[\w .:/|-]*(?:>|$) | %[+\#]?[a-z](?![A-Za-z0-9]) | %[A-Z_]+%
    | \[(?i:masked|purged|hidden|redacted|filtered) | (?i:redacted) | (?i:x{3,})$ | [\W_]*$
    | (?:\.{0,2}|~)/(?:[\w.-]+/)*[a-z_.-]+\d{0,4}(?:\.\w+)?/?$ | [a-z+]+:// | arn:
    """,
    re.VERBOSE,
)
NO_VALUE = re.compile(
    r"""
    true|false|yes|no|on|off|none|null|nil|undefined|empty|unset|not|required|optional|enabled
    |disabled|missing|invalid|expired|hidden|str|string|text|u?int\d*|integer|number|bool|boolean
    |bytes?|any|object|await|new|func|function|lambda|async|read|write|include|omit|same-origin
    |(?:sha|md|utf|base|aes|rsa|[ehr]s|argon|pbkdf|oauth|x|v|ed)-?\d+(?:i?d|i|[-_]\w+)?|[bs]crypt
    """,
    re.VERBOSE | re.IGNORECASE,
)
# These two are for small letters.
PART_OF_AN_EXAMPLE = re.compile(
    r"example|placeholder|change.?(?:me|it|this)|dummy|sample|xxxxx|\.\.\.|…|\*\*\*|your[_-]|[_-]here$"
)
EXAMPLE = re.compile(
    r"""
    \[\w+\].* | \w+> | fake[_-].* | [a-z_]{0,20}(?:key|token|secret|pass(?:word)?)
    | (?>(?:(?:my|some|the|test|dev|new|old|db|user|api|foo|bar|value|password|passwd|pass|pwd|pw|secret
        |token|key|admin|root|postgres|mysql|guest|x|y)[_-]?)+)
    """,
    re.VERBOSE,
)
EXPRESSION = re.compile(r"[&*!@:(\[{]{0,3}([A-Za-z_]\w*)(?:\??\.[A-Za-z_]|::|->|[(\[{<])")
# Of a file, a branch, a ticket or a variable, or a measure
A_NAME = re.compile(
    r"(?:[a-z]+(?:\d{1,3}[a-z]{0,2})?|[A-Z]+|\d+)(?>(?:[-_./:#@](?:[a-z]+\d{0,3}|[A-Z]+|\d+))+)|\d+[+-]?[a-z]+|\S+\.[a-z]{2,4}"
)
LONG_WORD = re.compile(r"(?<=\.)[A-Za-z0-9]{16,}")
IDENTIFIER = re.compile(r"[&*!]?[A-Za-z_][\w-]*")

# A quoted value, whose quotes JSON may have escaped; or one that runs to the next space
QUOTED = re.compile(
    r"""(?:[bfru@]?)(?:
      (?P<escaped>\\{1,3}["']) (?P<inner>(?>(?:(?!(?P=escaped))[^\n]){0,4000})) (?P=escaped)
    | (?P<quote>["'`]) (?P<text>(?>(?:\\.|(?!(?P=quote))[^\n]){0,4000})) (?P=quote)
    )""",
    re.VERBOSE,
)
BARE = re.compile(r"""["']?((?>(?:[^\s\\]|\\(?![nr"]))*))""")
CLOSERS = ",;:.\"'`)]}"


def is_random(value: str) -> bool:
    """Whether cases and digits take turns more often than they do in words."""
    runs = ALPHANUMERIC.findall(value[:JUDGED])
    joined = "".join(runs)
    turns = len(CHUNK.findall(value[:JUDGED])) - len(runs)
    if turns >= 3 and turns >= 0.27 * len(joined):
        return True
    capitals, small = sum(map(str.isupper, joined)), sum(map(str.islower, joined))
    if turns >= max(4, 0.22 * len(joined)) and min(capitals, small) >= 0.3 * (capitals + small):
        return True
    return any(len(run) >= 24 and sum(map(str.isdigit, run)) >= 4 for run in runs)


def is_encoded(value: str) -> bool:
    """Random bytes in base64, which neither a digest nor a path is taken for."""
    has_both_cases = not value.islower() and not value.isupper()
    return has_both_cases and is_random(value) and len(CHUNK.findall(value[:JUDGED])) >= 8


def is_unlike_a_word(value: str) -> bool:
    """As a password is that someone chose: letters, with a digit or a sign among them."""
    is_mixed = re.search(r"[^\W\d_]", value) and re.search(r"\d|[!@#$%^&*+].|.[@#$%^&+]", value)
    return bool(is_mixed) and len(value) >= 6 and not A_NAME.fullmatch(value)


def is_a_stand_in(value: str, sure: bool) -> bool:
    """A variable, a type, a path or a blank to fill in. Where we must be sure, an example too."""
    value = value[:JUDGED]
    if PLACEHOLDER.match(value) or NO_VALUE.fullmatch(value):
        return True
    small = value.lower()
    return sure and bool(EXAMPLE.fullmatch(small) or PART_OF_AN_EXAMPLE.search(small))


def is_an_expression(value: str) -> bool:
    """Of an unquoted value, with what closes it. A password may have a bracket or a dot too."""
    opening = EXPRESSION.match(value[:JUDGED])
    if not opening or any(map(is_random, (opening[1], *LONG_WORD.findall(value[:JUDGED])[:1]))):
        return False
    return not re.search(r"\([^()]*\d[^(),]*$|\)\w|[(\[{<]\d+[A-Za-z]|[!#@^]\w*$", value[1:JUDGED])


def quoted_at(text: str, position: int) -> Span | None:
    found = QUOTED.match(text, position)
    return found.span("inner" if found["escaped"] else "text") if found else None


def bare_at(text: str, position: int, limit: int) -> Span:
    found = BARE.match(text, position, limit)
    assert found  # it may be empty
    return found.span(1)


def trimmed(text: str, span: Span) -> Span:
    """Without the signs that close the sentence, the string or the call round it."""
    start, end = span
    return start, start + len(text[start:end].rstrip(CLOSERS))


def argument_at(text: str, position: int) -> Span:
    """The next word of a command."""
    return quoted_at(text, position) or trimmed(text, bare_at(text, position, len(text)))


def alphabet(signs: str) -> bytes:
    """Letters, digits and these signs, for `stretches`."""
    return bytes(
        ord("k" if chr(code).isalnum() or chr(code) in signs else " ") for code in range(256)
    )


def stretches(text: str, of: bytes) -> Iterator[Span]:
    """Those that are long enough to hold a key. They are few, and bytes show them at great speed."""
    marked = text.encode("ascii", "replace").translate(of) + b" "
    end = 0
    while (start := marked.find(b"k" * SHORTEST_KEY, end)) >= 0:
        end = marked.find(b" ", start)
        yield start, end
