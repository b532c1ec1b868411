"""What git knows of one line of a file."""

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from fleet.errors import Problem
from fleet.repo import git

LARGEST_FILE = 20_000_000
NEIGHBOURS = 6  # lines on each side


class Place(NamedTuple):
    """A line where it was first committed, or else where it is now."""

    repository: str
    top: str
    names: list[str]  # of its file, from the top: now, and before any rename
    line: str
    before: list[str]
    after: list[str]
    is_repeated: bool  # in its file
    committed_at: datetime | None


def place_of(path: Path, number: int) -> Place:
    try:
        path = path.resolve()
        if not path.is_file() or path.stat().st_size > LARGEST_FILE:
            raise Problem("bad-request", f"{path} is no file of at most 20 MB.")
        content = path.read_bytes()
        top = git.root(path.parent)
    except (OSError, git.ProbeFailed) as error:
        raise Problem("bad-request", f"Cannot read {path} in a git repository: {error}") from error
    lines = git.as_text(content).removesuffix("\n").split("\n")
    if b"\0" in content or not 0 < number <= len(lines):
        raise Problem("bad-request", f"{path} has no line {number} of text.")

    name = str(path.relative_to(top))
    names, committed_at = [name], None
    sha, first_number, told = origin_of(top, name, number)
    if sha.strip("0"):
        committed_at = datetime.fromtimestamp(int(told["committer-time"]), UTC)
        names.append(told["filename"])
        try:
            then = git.git(top, "cat-file", "blob", f"{sha}:{told['filename']}").split("\n")
        except git.ProbeFailed:  # git has quoted an odd name
            then = []
        if first_number <= len(then):
            lines, number = then, first_number
    line = lines[number - 1]
    return Place(
        repository=git.repository(top),
        top=str(top),
        names=list(dict.fromkeys(names)),
        line=line,
        before=lines[max(0, number - 1 - NEIGHBOURS) : number - 1],
        after=lines[number : number + NEIGHBOURS],
        is_repeated=sum(each.split() == line.split() for each in lines) > 1,
        committed_at=committed_at,
    )


def origin_of(top: Path, name: str, number: int) -> tuple[str, int, dict[str, str]]:
    """The commit, the line's number in it, and git's fields. A new file has no commit."""
    if not git.answer(top, "--literal-pathspecs", "ls-tree", "HEAD", "--", name):
        return "", number, {}
    options = ("--porcelain", "--no-textconv", "--ignore-revs-file=", "-w", "-M", "-C")
    words = ("-c", "core.quotePath=false", "blame", *options, f"-L{number},{number}", "--", name)
    try:
        output = git.git(top, *words, timeout=60, environment=git.switching_off(git.filters(top)))
    except git.ProbeFailed as error:
        raise Problem("bad-request", f"git could not trace that line: {error}") from error
    heading, *fields = output.split("\n")
    sha, first_number, *_ = heading.split()
    return sha, int(first_number), dict(field.partition(" ")[::2] for field in fields)
