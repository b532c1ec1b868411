"""Front matter as its writers mean it: every scalar is text, and a stray colon is no error."""

import json
import re

Value = str | list[str]
FIELD = re.compile(r"([A-Za-z_][\w .-]{0,63}):(?:[ \t]*(.*))")
SIMPLE_LIST = re.compile(r"\[([\w\s,./*-]*)\]")
YAML_MARKS = "\"'[>|"
RULE = "---"
LATEST_START = 6  # blank lines or a title may stand above it

# `#12` is never a remark. `#word` is one after two spaces, or wherever YAML's rule is asked for.
REMARK = re.compile(r"(?:^|\s)#+(?!\S)|\s\s#(?!\d)")
YAML_REMARK = re.compile(r"(?:^|\s)#(?!\d)")


def split(text: str) -> tuple[list[str], str, int]:
    """The front matter's lines, the rest, and the line number on which the rest begins."""
    lines = text.split("\n")
    rules = [number for number, line in enumerate(lines) if line.rstrip() == RULE]
    if len(rules) >= 2:
        start, end = rules[:2]
        block = lines[start + 1 : end]
        above = [line.strip() for line in lines[:start] if line.strip()]
        is_at_the_top = start < LATEST_START and all(line.startswith("# ") for line in above)
        first = next((line for line in block if line.strip() and not line.startswith("#")), "")
        if is_at_the_top and FIELD.match(first):
            return block, "\n".join(lines[end + 1 :]), end + 2
    return [], text, 1


def read(block: list[str], comments: bool = False) -> dict[str, Value]:
    """` # a remark` ends a plain value. With `comments`, so does ` #remark`, as in YAML."""
    entries: list[tuple[str, str, list[str]]] = []
    more: list[str] = []  # the lines below the latest field
    for line in block:
        if field := FIELD.match(line):
            more = []
            entries.append((field[1].strip(), field[2].strip(), more))
        elif not line.startswith("#"):
            more.append(line)
    return {key: value(first, more, comments) for key, first, more in entries}


def value(first: str, more: list[str], comments: bool) -> Value:
    """A field's value, from the rest of its own line and the lines below."""
    remark = YAML_REMARK if comments else REMARK

    def bare(text: str) -> str:
        return remark.split(text, maxsplit=1)[0].strip()

    head = bare(first)
    rest = [bare(line) for line in more if bare(line)]
    simple_list = SIMPLE_LIST.fullmatch(head)
    if simple_list and not rest:
        return [item.strip() for item in simple_list[1].split(",") if item.strip()]
    if not head and rest and all(line.startswith("- ") for line in rest):
        items = [line.strip()[2:].strip() for line in more if bare(line)]
        return [str(value(item, [], comments)) for item in items]
    if first.startswith(tuple(YAML_MARKS)):
        parsed = as_yaml(first, more)
        if parsed is not None:
            return parsed
    return " ".join([head, *rest]).strip()


def as_yaml(first: str, more: list[str]) -> Value | None:
    """Quotes, flow lists and folded text. YAML is slow to import and to run, so it comes last."""
    import yaml

    source = "\n".join([f"key: {first}", *more])
    if len(source) > 10_000 or source.count("[") + source.count("{") > 50:
        return None
    try:
        parsed = yaml.load(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader))["key"]
    except (yaml.YAMLError, ValueError):
        return None
    if isinstance(parsed, str):
        return parsed.strip().replace("\0", "")
    if isinstance(parsed, list) and all(isinstance(item, str) for item in parsed):
        return parsed
    return None


def write(fields: dict[str, str]) -> str:
    """Front matter that `read` gives back unchanged."""
    lines = []
    for key, text in fields.items():
        is_plain = "\n" not in text and value(text, [], comments=False) == text
        lines.append(f"{key}: {text if is_plain else json.dumps(text, ensure_ascii=False)}")
    return "\n".join([RULE, *lines, RULE])
