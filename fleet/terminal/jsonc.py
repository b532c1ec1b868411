"""JSON with comments and trailing commas: reading it, and changing only what must change.

The `json5` library reads every key and value. It keeps no comments, so an edit copies the text
between the values.
"""

import json
import re
import textwrap
from typing import Any

COMMENT = r"//[^\n]*|/\*(?s:.*?)\*/"
BLANK = re.compile(rf"(?>(?:\s|{COMMENT})*)")
GAP = re.compile(rf"(?>(?:[\s,:]|{COMMENT})*)")
COMMA = re.compile(rf"({COMMENT})|,")
INDENT = "  "


def is_plain(text: str) -> bool:
    try:
        json.loads(text.strip() or "{}")
    except ValueError:
        return False
    return True


def loads(text: str) -> Any:
    """`json5` is a thousand times slower than `json`, and some settings files have megabytes."""
    if BLANK.fullmatch(text):
        return {}
    if is_plain(text):
        return json.loads(text)
    import json5

    return json5.loads(text)


def with_value(text: str, value: Any) -> str:
    if BLANK.fullmatch(text):
        text += "\n{}\n"
    start = after_gap(text, 0)
    old, end = value_at(text, start)
    return text[:start] + rewritten(text[start:end], old, value, indent="") + text[end:]


def value_at(text: str, position: int) -> tuple[Any, int]:
    import json5

    value, error, end = json5.parse(text, start=position, consume_trailing=False)
    if error or end is None:
        raise ValueError(error)
    return value, end


def after_gap(text: str, position: int) -> int:
    gap = GAP.match(text, position)
    return gap.end() if gap else position


def rewritten(source: str, old: Any, new: Any, indent: str) -> str:
    """`source` is how the value `old` is written."""
    if old == new:
        return source
    if type(old) is not type(new) or not isinstance(new, dict | list):
        return written(new, indent)
    deeper = indent + INDENT
    wanted = new.copy()
    pieces = []
    loose = ""  # the space and the comments since the last member that stays
    end = 1
    while True:
        start = position = after_gap(source, end)
        gap = COMMA.sub(r"\1", source[end:start])
        loose = joined(loose, gap)
        if start == len(source) - 1:
            break
        if isinstance(wanted, dict):
            key, after_key = value_at(source, start)
            position = after_gap(source, after_key)
        value, end = value_at(source, position)
        if isinstance(wanted, dict) and key in wanted:
            kept = rewritten(source[position:end], value, wanted.pop(key), deeper)
        elif isinstance(wanted, list) and wanted[:1] == [value]:
            kept = source[position:end]
            del wanted[0]
        else:
            continue
        pieces.append(loose + source[start:position] + kept)
        loose = ""
    had_trailing_comma = gap != source[end:start]

    for each in wanted:
        addition = written(each, deeper)
        if isinstance(wanted, dict):
            addition += f": {written(wanted[each], deeper)}"
        pieces.append(joined(loose, f"\n{deeper}") + addition)
        loose = loose[len(loose.rstrip()) :] or f"\n{indent}"
    comma = "," if pieces and had_trailing_comma else ""
    return source[0] + ",".join(pieces) + comma + loose + source[-1]


def joined(first: str, second: str) -> str:
    """Two runs of space and comments as one. A line comment needs its line's end."""
    if not first.strip() or second.startswith("\n"):
        return first.rstrip() + second
    return first + second


def written(value: Any, indent: str) -> str:
    return textwrap.indent(json.dumps(value, indent=INDENT), indent).lstrip()
