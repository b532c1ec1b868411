"""What has changed in a worktree since a mark, without what came from upstream."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fleet.repo import lines, marks, upstream
from fleet.repo.marks import Mark
from fleet.repo.packing import MEGABYTE
from fleet.repo.scratch import SUBMODULE, Blob, Scratch, index_lines
from fleet.text import some

LARGEST_TEXT = MEGABYTE
MOST_TEXT = 12 * MEGABYTE  # of the files in one diff, before and after
MOST_FILES = 1000
MOST_COMMITS = 50
MOST_MERGES = 200


@dataclass
class Change:
    """Of one file. A side on which it is not there has no mode."""

    name: str
    old_name: str
    old_mode: str
    new_mode: str
    before: str = ""
    after: str = ""
    left_out: str = ""  # why we do not have its text
    notes: list[str] = field(default_factory=list)


class CommitChanges(NamedTuple):
    sha: str
    subject: str
    changes: list[Change]


class Work(NamedTuple):
    changes: list[Change]
    commits: list[CommitChanges]
    uncommitted: list[Change]  # of those changes
    notes: list[str]


class Reader:
    """Reads files' text until its allowance is spent."""

    def __init__(self, repository: Scratch) -> None:
        self.repository = repository
        self.allowance = MOST_TEXT
        self.texts: dict[str, str] = {}  # by blob
        self.why_not: dict[str, str] = {}

    def read(self, blobs: list[str]) -> None:
        new = set(blobs) - self.texts.keys() - self.why_not.keys()
        asked = self.repository.git("cat-file", "--batch-check", stdin="\n".join([*new, ""]))
        answers = [line.split() for line in asked.splitlines()]
        self.why_not |= {each[0]: "git no longer has it" for each in answers if len(each) < 3}
        wanted = {}
        for size, blob in sorted((int(each[2]), each[0]) for each in answers if len(each) == 3):
            if size > LARGEST_TEXT:
                self.why_not[blob] = f"too large ({size / MEGABYTE:,.1f} MB)"
            elif size > self.allowance:
                self.why_not[blob] = "the diff is too large"
            else:
                wanted[blob] = size
                self.allowance -= size
        output = self.repository.output("cat-file", "--batch", stdin="\n".join([*wanted, ""]))
        position = 0
        for blob, size in wanted.items():
            start = output.index(b"\n", position) + 1
            content, position = output[start : start + size], start + size + 1
            try:
                if b"\0" in content:
                    self.why_not[blob] = "binary"
                else:
                    self.texts[blob] = content.decode()
            except UnicodeDecodeError:
                self.why_not[blob] = "binary, or not UTF-8"

    def changes(self, before: str, after: str) -> list[Change]:
        """Between two commits or trees."""
        both = map(self.repository.or_empty, (before, after))
        fields = iter(self.repository.git("diff-tree", "-r", "-z", "-M", *both).split("\0")[:-1])
        found: list[tuple[Change, str, str]] = []
        for line in fields:
            *modes, old, new, how = line[1:].split()
            old_mode, new_mode = (mode if int(mode) else "" for mode in modes)
            old_name = next(fields)
            change = Change(
                next(fields) if how[0] == "R" else old_name, old_name, old_mode, new_mode
            )
            if SUBMODULE in modes:
                change.left_out = f"a submodule, from {old[:10]} to {new[:10]}"
            elif how == "T":
                change.left_out = "a link and a file have changed places"
            elif len(found) >= MOST_FILES:
                change.left_out = "too many files"
            if change.left_out or old == new:
                old = new = ""
            found.append((change, old if old_mode else "", new if new_mode else ""))
        self.read([blob for _, *blobs in found for blob in blobs if blob])
        for change, old, new in found:
            change.left_out = self.why_not.get(new) or self.why_not.get(old) or change.left_out
            if not change.left_out:
                change.before, change.after = self.texts.get(old, ""), self.texts.get(new, "")
        return [change for change, *_ in found]


def since(repository: Scratch, start: Mark) -> Work:
    end, _ = marks.take(repository)
    history = upstream.between(repository, start, end)
    reader = Reader(repository)
    base, mixed = with_foreign(repository, start.tree, end.tree, history.foreign)
    by_name = {change.name: change for change in reader.changes(base, end.tree)}
    for path in mixed & by_name.keys():
        by_name[path].notes.append("Commits from elsewhere changed it too, and may show here.")
    for path in start.unread.keys() | end.unread.keys():
        if start.unread.get(path) != end.unread.get(path):
            why, _ = end.unread.get(path) or start.unread[path]
            by_name[path] = Change(path, path, "100644", "100644", left_out=why)

    notes = []
    if history.foreign:
        moved = ", ".join(f"{old[:8]}..{new[:8]}" for old, new in history.foreign[:5])
        notes.append(f"What a pull, a rebase, a merge or a checkout brought is left out: {moved}.")
    if history.elsewhere:
        shas = some([commit.sha[:8] for commit in history.elsewhere], 5)
        notes.append(f"Commits that are not on the branch where it ended are left out: {shas}.")
    plain = [commit for commit in history.own if len(commit.parents) < 2]
    if len(plain) > MOST_COMMITS:
        notes.append(f"Of its {len(plain)} commits, only the last {MOST_COMMITS} are listed.")
    commits = [
        CommitChanges(each.sha, each.subject, reader.changes("".join(each.parents), each.sha))
        for each in plain[-MOST_COMMITS:]
    ]
    uncommitted = [each for each in reader.changes(end.head, end.tree) if each.name in by_name]
    uncommitted += [by_name[path] for path in end.unread.keys() & by_name.keys()]
    return Work(list(by_name.values()), commits, uncommitted, notes)


def with_foreign(
    repository: Scratch, start: str, end: str, foreign: list[tuple[str, str]]
) -> tuple[str, set[str]]:
    """The first tree, as if those changes had been there. Also the files where that failed."""
    if not foreign:
        return start, set()
    files, goal = repository.changes(end, start), repository.changes(start, end)
    reader = Reader(repository)
    mixed, merges = set(), 0
    for before, after in foreign:
        olds, news = repository.changes(after, before), repository.changes(before, after)
        for path in files.keys() & news.keys():
            mine, old, new = files[path], olds[path], news[path]
            if mine in (old, new):
                files[path] = new
                continue
            merges += 1
            ids = [blob.id for blob in (old, mine, new) if blob]
            if merges <= MOST_MERGES:
                reader.read(ids)
            if not mine or not new or not reader.texts.keys() >= set(ids):
                mixed.add(path)
                continue
            ancestor = reader.texts[old.id] if old else ""
            text = lines.merge(ancestor, reader.texts[mine.id], reader.texts[new.id])
            made = repository.git("hash-object", "-w", "--stdin", stdin=text).strip()
            files[path] = Blob(mine.mode, made)
    repository.git("read-tree", end)
    differing = dict(files.items() - goal.items())
    repository.git("update-index", "-z", "--index-info", stdin=index_lines(differing, len(end)))
    return repository.git("write-tree", "--missing-ok").strip(), mixed
