"""Reads the catalogue in `error_codes.toml`, for the OpenAPI document and for docs/reference/errors.md."""

import tomllib
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path

INTRODUCTION = """\
# Errors

Every refusal has a stable `code`, and a `detail` that says what to do in the case at hand. The
`fleet` command prints both. The API answers with `application/problem+json`:

```json
{"title": "No such agent", "status": 404, "code": "no-such-agent",
 "detail": "There is no agent 'cart'. See `fleet agent list`."}
```

Programs should match on `code`, never on `detail`. A refused snapshot lists every fault under
`causes`, and its `code` is the first of them. A dash marks a code that the API never has as its
`code`.

This page is generated. Change `fleet/error_codes.toml`, then run
`python -m fleet.error_codes > docs/reference/errors.md`.
"""


@dataclass(frozen=True)
class ErrorCode:
    subject: str
    code: str
    statuses: tuple[int, ...]
    meaning: str


@cache
def catalogue() -> tuple[ErrorCode, ...]:
    subjects = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return tuple(
        ErrorCode(subject, code, tuple(statuses), meaning)
        for subject, codes in subjects.items()
        for code, (*statuses, meaning) in sorted(codes.items())
    )


def page() -> str:
    lines = [INTRODUCTION]
    for subject, codes in groupby(catalogue(), key=lambda each: each.subject):
        lines += [f"## {subject}", "", "| Code | Status | Meaning and fix |", "|---|---|---|"]
        for each in codes:
            statuses = ", ".join(map(str, each.statuses)) or "–"
            lines.append(f"| `{each.code}` | {statuses} | {each.meaning} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
