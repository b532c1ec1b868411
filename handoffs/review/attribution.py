"""Which tool call wrote some lines. Lines are compared without their spacing, which formatters change."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from django.db.models import Exists, OuterRef, QuerySet

from fleet.terminal.transcripts.entries import Edit, Kind
from handoffs.models import Entry, Task
from handoffs.review import spans

FEWEST_LETTERS = 4  # a line with fewer, such as `}` or `end`, could be anyone's


class Authors:
    """The lines that a task's calls added. Make one for a diff, and ask it about each hunk."""

    def __init__(self, task: Task) -> None:
        self.by_path: dict[str, dict[str, int]] = defaultdict(dict)
        rows = carried_out(spans.entries_in(spans.of([task.pk])).filter(edits__isnull=False))
        for entry, edits in rows.values_list("pk", "edits"):
            for edit in (Edit(**each) for each in edits or []):
                writers = self.by_path[edit.path]
                for line in added_by(edit):
                    # A file that is written whole repeats the lines that it had.
                    if edit.old or line not in writers:
                        writers[line] = entry

    def entry_of(self, name: str, added: Iterable[str]) -> int | None:
        """The call that wrote most of a hunk's added lines. `name` is from the repository's top."""
        files = [writers for path, writers in self.by_path.items() if is_file(path, name)]
        lines = [line for line in map(squeezed, added) if is_telling(line)]
        votes = Counter(writers[line] for writers in files for line in lines if line in writers)
        return max(votes, key=lambda entry: (votes[entry], entry), default=None)


def carried_out(entries: QuerySet[Entry]) -> QuerySet[Entry]:
    """The calls among them that did not fail."""
    failure = Entry.objects.filter(
        session=OuterRef("session"), at__gte=OuterRef("at"), call_id=OuterRef("call_id")
    )
    return entries.filter(~Exists(failure.filter(failed=True)), kind=Kind.TOOL)


def added_by(edit: Edit) -> list[str]:
    return list(Counter(lines_of(edit.new)) - Counter(lines_of(edit.old)))


def lines_of(text: str) -> list[str]:
    return [line for line in map(squeezed, text.split("\n")) if line]


def squeezed(line: str) -> str:
    return "".join(line.split())


def is_telling(line: str) -> bool:
    return sum(map(str.isalnum, line[:200])) >= FEWEST_LETTERS


def is_file(path: str, name: str) -> bool:
    """A call's path is absolute, or starts from the folder in which its agent works."""
    path = path.removeprefix("./")
    return f"/{path}".endswith(f"/{name}") or name.endswith(f"/{path}")
