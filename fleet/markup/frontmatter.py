"""Front matter as its writers mean it: every scalar is text, and a stray colon is no error."""

import re

Value = str | list[str]
FIELD = re.compile(r"([A-Za-z_][\w .-]{0,63}):(?:[ \t]*(.*))")
SIMPLE_LIST = re.compile(r"\[([\w\s,./*-]*)\]")
YAML_MARKS = "\"'[>|"


def split(text: str) -> tuple[list[str], str, int]:
    """The front matter's lines, the rest, and the line number on which the rest begins."""
    lines = text.split("\n")
    # Blank lines or a title may stand above it.
    start = next((n for n, line in enumerate(lines[:6]) if line.strip()[:2] not in ("", "# ")), 0)
    if lines[start].rstrip() != "---":
        return [], text, 1
    end = next((n for n in range(start + 1, len(lines)) if lines[n].rstrip() == "---"), None)
    block = lines[start + 1 : end]
    first = next((line for line in block if line.strip() and line[0] != "#"), "")
    if end is None or not FIELD.match(first):
        return [], text, 1
    return block, "\n".join(lines[end + 1 :]), end + 2


def read(block: list[str], comments: bool = False) -> dict[str, Value]:
    """With `comments`, ` # ...` ends a plain value, as in YAML. Spool titles need it kept."""
    entries: list[tuple[str, str, list[str]]] = []
    for line in block:
        if field := FIELD.match(line):
            entries.append((field[1].strip(), field[2].strip(), []))
        elif entries and line[:1] != "#":
            entries[-1][2].append(line)
    return {key: value(first, more, comments) for key, first, more in entries}


def value(first: str, more: list[str], comments: bool) -> Value:
    def bare(text: str) -> str:
        return (re.split(r"(?:^|\s)#", text)[0] if comments else text).strip()

    rest = [line.strip() for line in more if bare(line)]
    if not rest and (simple := SIMPLE_LIST.fullmatch(bare(first))):
        return [item.strip() for item in simple[1].split(",") if item.strip()]
    if not bare(first) and rest and all(line.startswith("- ") for line in rest):
        return [str(value(line[2:].strip(), [], comments)) for line in rest]
    if first and first[0] in YAML_MARKS and (parsed := as_yaml(first, more)) is not None:
        return parsed
    return " ".join(filter(None, map(bare, [first, *rest])))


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
    if isinstance(parsed, list) and all(isinstance(item, str) for item in parsed):
        return parsed
    return parsed.strip().replace("\0", "") if isinstance(parsed, str) else None
