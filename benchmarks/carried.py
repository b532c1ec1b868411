"""What a successor gets at real compactions: our text, the CLI's summary, and the transcript's tail.

    python -m benchmarks.carried FOLDER [--misses]

FOLDER holds Claude Code's transcripts. Our text comes from `fleet replay`. What was said and what was
used again are found here from the raw lines, since the product's readers would hide their own misses.

"Said" is each distinct message of 25 to 1,000 characters, or any answer to a question, from the start
of the file, compared without white space. "Used again" is a file (by its folder and name), link or
commit that appears before the boundary, and in a tool call within the next five requests.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

SHORTEST, LONGEST = 25, 1_000
NEXT_REQUESTS = 5
TAIL_BYTES = 100_000
REFUSED = re.compile(r"The user doesn't want to proceed.*?the user said:\n(.*)", re.DOTALL)
APPENDED = re.compile(r"\n\nNote: The user's next message.*", re.DOTALL)
WRAPPED = re.compile(r"<(system[_-]\w+|ide_\w+)>.*?</\1>", re.DOTALL)
ARGUMENTS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)
THE_CLIS = re.compile(
    r"<(command-|local-command-|bash-|\w+-notification|teammate-message)"
    r"|\{.task_id.:|\[Request interrupted|Caveat: |The user wants to clarify these questions"
)
LINK = re.compile(r"https?://[\w.-]+(?:/[\w./%@:~+-]*[\w])?")
FILE = re.compile(r"(?<![\w.-])[\w.-]+/[\w.-]*\w\.[A-Za-z]\w{0,4}(?![\w/-]|\.\w)")
COMMIT = re.compile(r"(?<![\w/-])(?=[a-f]*\d)(?=\d*[a-f])(?:[0-9a-f]{7,12}|[0-9a-f]{40})(?![\w-])")
GIT = re.compile(r"\b(git|gh) ")  # in any other call, hex digits are an id or a test's data
ROWS = ("said", "of which with a refusal", "used again")
COLUMNS = ("ours", "summary", "both", "tail", "summary + tail")


@dataclass
class Boundary:
    summary: str
    said: set[str]
    refusals: set[str]
    known: set[str]
    tail: str
    used_again: set[str] = field(default_factory=set)
    requests: int = 0  # since
    lines: int = 0  # of its file


def squeezed(text: str) -> str:
    return "".join(text.split())


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from strings_in(item)
    elif isinstance(value, dict) and value.get("type") not in ("thinking", "image"):
        for name, item in value.items():
            if name not in ("type", "id", "tool_use_id"):
                yield from strings_in(item)


def names_in(text: str, with_commits: bool = True) -> set[str]:
    rest = LINK.sub(" ", text)
    commits = (commit[:7] for commit in COMMIT.findall(rest) if with_commits)
    return {*LINK.findall(text), *FILE.findall(rest), *commits}


def typed(text: str) -> str:
    """The person's part of a message. Of a slash command, that is its arguments."""
    text = WRAPPED.sub("", text).strip()
    if text.startswith("<command-") and (arguments := ARGUMENTS.search(text)):
        return arguments[1].strip()
    return "" if THE_CLIS.match(text) else text


def records_in(path: Path) -> Iterator[dict]:
    with path.open(errors="replace") as lines:
        for line in lines:
            try:
                record = json.loads(line)
            except ValueError:
                continue
            if isinstance(record, dict) and not record.get("isSidechain"):
                yield record


def boundaries_in(path: Path) -> list[Boundary]:
    boundaries: list[Boundary] = []
    messages: set[str] = set()
    refusals: set[str] = set()
    answers: set[str] = set()
    known: set[str] = set()
    queue: list[str] = []
    tail = ""
    lines = 0
    for record in records_in(path):
        lines += 1
        if record.get("type") == "queue-operation":
            if record["operation"] == "enqueue":
                queue.append("\n".join(strings_in(record.get("content"))))
            elif record["operation"] == "popAll":  # taken back, to be edited
                queue.clear()
            elif queue and (text := queue.pop(0)) and record["operation"] == "remove":
                messages.add(typed(text))
        if record.get("type") not in ("user", "assistant"):
            continue
        content = record["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        whole = "\n".join(strings_in(blocks))
        if record.get("isCompactSummary"):
            said = {text for text in messages | refusals if SHORTEST <= len(text) <= LONGEST}
            boundaries.append(Boundary(whole, said | answers, said & refusals, set(known), tail))
            continue

        is_request = False
        for block in blocks:
            if block["type"] == "tool_use":
                call = "\n".join(strings_in(block["input"]))
                called = names_in(call, with_commits=bool(GIT.search(call)))
                for boundary in boundaries:
                    if boundary.requests <= NEXT_REQUESTS:
                        boundary.used_again |= called & boundary.known
            elif block["type"] == "tool_result" and block.get("is_error"):
                if refused := REFUSED.match("\n".join(strings_in(block.get("content")))):
                    refusals.add(typed(APPENDED.sub("", refused[1])))
            elif block["type"] == "text" and record["type"] == "user" and not record.get("isMeta"):
                messages.add(text := typed(block["text"]))
                is_request |= bool(text)
        outcome = record.get("toolUseResult")
        if isinstance(outcome, dict):
            answers.update(filter(None, strings_in(outcome.get("answers"))))
        for boundary in boundaries:
            boundary.requests += is_request
        known |= names_in(whole)
        tail = f"{tail}\n{whole}"[-TAIL_BYTES:]
    for boundary in boundaries:
        boundary.lines = lines
    return boundaries


def distinct_boundaries(folder: Path) -> list[Boundary]:
    """A session may be there several times, as it grew. The longest copy knows what came next."""
    found = [
        boundary
        for path in sorted(folder.rglob("*.jsonl"))
        if b'"isCompactSummary"' in path.read_bytes()
        for boundary in boundaries_in(path)
    ]
    found.sort(key=lambda boundary: (len(boundary.said), boundary.lines))
    return list({boundary.summary: boundary for boundary in found}.values())


def briefing_for(boundary: Boundary, ends: list[dict]) -> str:
    """Replay masks secrets, so its summary may differ a little. No briefing counts as an empty one."""
    own = set(boundary.summary.splitlines())

    def likeness(end: dict) -> float:
        other = set(end["summary"].splitlines())
        return len(own & other) / len(own | other)

    best = max(ends, key=likeness, default=None)
    return best["briefing"] if best and likeness(best) > 0.8 else ""


def measure(boundaries: list[Boundary], ends: list[dict], show_misses: bool = False) -> None:
    totals: Counter[str] = Counter()
    found: Counter[tuple[str, str]] = Counter()
    sizes = []
    for boundary in boundaries:
        briefing = briefing_for(boundary, ends)
        sizes.append(len(briefing.encode()))
        end_of_file = boundary.tail.encode()[-sizes[-1] :].decode(errors="ignore")
        ours, summary, tail = map(squeezed, (briefing, boundary.summary, end_of_file))
        texts = (ours, summary, f"{summary} {ours}", tail, f"{summary} {tail}")
        wanted = (boundary.said, boundary.refusals, boundary.used_again)
        for row, items in zip(ROWS, wanted, strict=True):
            totals[row] += len(items)
            for item in items:
                has = dict(zip(COLUMNS, (squeezed(item) in text for text in texts), strict=True))
                found.update((row, column) for column in COLUMNS if has[column])
                if show_misses and not has["both" if row == "used again" else "ours"]:
                    print(f"missed, {row}: {item[:120]!r}")

    median = statistics.median(sizes)
    print(f"{len(sizes)} compactions. Our text: median {median:,.0f} bytes, most {max(sizes):,}.")
    print(f"{'':32}" + "".join(f"{column:>16}" for column in COLUMNS))
    for row in ROWS:
        shares = (found[row, column] / totals[row] for column in COLUMNS if totals[row])
        print(f"{f'{row} ({totals[row]:,})':32}" + "".join(f"{share:>16.1%}" for share in shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--misses", action="store_true", help="list what a successor would lack")
    options = parser.parse_args()
    boundaries = distinct_boundaries(options.folder)
    if not boundaries:
        sys.exit(f"No transcript of Claude Code's in {options.folder} has a compaction.")
    replay = [sys.executable, "-m", "fleet.client", "replay", options.folder, "--json"]
    ends = json.loads(subprocess.run(replay, check=True, stdout=subprocess.PIPE).stdout)["ends"]
    measure(boundaries, ends, options.misses)


if __name__ == "__main__":
    main()
