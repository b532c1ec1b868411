"""Who wrote a line, or made a commit. It goes by what calls wrote, so no rebase or squash hides it."""

from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import NamedTuple

from django.db.models import QuerySet

from fleet.terminal.transcripts.entries import Edit, Kind, Occasion
from handoffs.carried.words import is_request, persons_part
from handoffs.models import Entry, Task
from handoffs.review import attribution
from handoffs.review.attribution import is_telling, lines_of, squeezed
from handoffs.snapshots import search
from handoffs.tasks import words

MOST_CANDIDATES = 300
CLOCKS_DIFFER_BY = timedelta(seconds=2)
DISTINCTIVE = 24  # letters in a line that needs no neighbour to be recognised
CUT_AFTER = 200  # characters. The command cuts a long line, so only its beginning is compared.


class Sought(NamedTuple):
    repository: str
    top: str
    names: set[str]
    line: str
    above: str
    below: str
    is_repeated: bool
    committed_at: datetime | None


class Match(NamedTuple):
    neighbours: int  # the lines around it that the call has too
    is_change: bool  # and not a file that was written whole
    entry: Entry


class Unknown(Exception):
    """With the reason, as a sentence."""


def writer_of(sought: Sought, visible: QuerySet[Entry]) -> Entry:
    if not is_telling(sought.line):
        raise Unknown("That line is too common to trace. Try one beside it.")
    # The last word may have been cut.
    phrase = search.words_of(sought.line[:CUT_AFTER])
    phrase = phrase[:-1] if len(sought.line) > CUT_AFTER else phrase
    holding = visible.filter(pk__in=search.entries_holding([phrase[: search.MOST_WORDS] or [""]]))
    calls = holding.filter(edits__isnull=False)
    if sought.committed_at:
        calls = calls.filter(at__lte=sought.committed_at + CLOCKS_DIFFER_BY)
    candidates = list(calls.reverse().values_list("pk", flat=True)[:MOST_CANDIDATES])
    done = attribution.carried_out(Entry.objects.filter(pk__in=candidates))
    newest = done.select_related("agent", "transcript", "session").defer("text").reverse()
    matches = [
        match
        for entry in newest
        for edit in entry.file_edits
        if (match := match_in(entry, edit, sought))
    ]
    if not matches:
        raise Unknown("No edit that we know of wrote that line. A person or a program may have.")

    if sought.is_repeated:
        most = max(match.neighbours for match in matches)
        matches = [match for match in matches if match.neighbours == most]
    # The last change that added it. A file that is written whole repeats what it had.
    changes = [match.entry for match in matches if match.is_change]
    writer = changes[0] if changes else matches[-1].entry
    if sought.is_repeated and len({match.entry.agent_id for match in matches}) > 1:
        raise Unknown("Several agents wrote such a line in that file.")
    seen = holding.filter(transcript=writer.transcript_id, kind=Kind.RESULT, pk__lt=writer.pk)
    if not changes and any(squeezed(sought.line) in squeezed(each.text) for each in seen[:20]):
        raise Unknown("An agent wrote that file whole, but had read the line before.")
    return writer


def match_in(entry: Entry, edit: Edit, sought: Sought) -> Match | None:
    if not any(attribution.is_file(edit.path, name) for name in sought.names):
        return None
    line = squeezed(sought.line)[:CUT_AFTER]
    if line not in (each[:CUT_AFTER] for each in attribution.added_by(edit)):
        return None
    written = [each[:CUT_AFTER] for each in lines_of(edit.new)]
    above, below = lines_of(sought.above)[::-1], lines_of(sought.below)
    neighbours = max(
        shared(above, written[max(0, at - len(above)) : at][::-1])
        + shared(below, written[at + 1 : at + 1 + len(below)])
        for at, each in enumerate(written)
        if each == line
    )
    needed = 1 if sought.is_repeated else 0
    if not is_in_repository(entry, edit, sought):
        folder = PurePosixPath(entry.transcript.folder)
        is_same_name = any(folder / edit.path == folder / name for name in sought.names)
        if not entry.transcript.imported or not is_same_name:
            return None
        # A session from elsewhere names no repository, so its text has to show which it was.
        needed += 2 if sum(map(str.isalnum, line)) < DISTINCTIVE else 1
    return Match(neighbours, bool(edit.old), entry) if neighbours >= needed else None


def shared(neighbours: list[str], written: list[str]) -> int:
    """How many that tell something are the same, from the nearest to the first that differs."""
    count = 0
    for neighbour, each in zip(neighbours, written, strict=False):
        if neighbour[:CUT_AFTER] != each:
            break
        count += is_telling(each)
    return count


def is_in_repository(entry: Entry, edit: Edit, sought: Sought) -> bool:
    """And at that place in it: `README.md` is not `docs/README.md`."""
    agent = entry.agent
    path = PurePosixPath(entry.transcript.folder or agent.worktree) / edit.path
    for name in sought.names:
        top = str(path).removesuffix(f"/{name}")
        if top == sought.top:
            return True
        is_its_checkout = f"{entry.transcript.folder or agent.worktree}/".startswith(f"{top}/")
        if agent.repository == sought.repository and (is_its_checkout or "/worktrees/" in top):
            return True
    return False


def request_before(entry: Entry, task: Task | None, visible: QuerySet[Entry]) -> str:
    """The last thing of substance that a person had asked. A "yes" says nothing by itself."""
    if task:
        texts = [said.text for said in words.of_task(task) if said.at <= entry.at][::-1]
    else:
        earlier = visible.filter(agent=entry.agent_id, at__lte=entry.at, by_person=True)
        its = earlier.filter(transcript__conversation=entry.transcript.conversation, rewound=False)
        typed = its.exclude(occasion=Occasion.ANSWER).reverse().values_list("text", flat=True)
        texts = [persons_part(text) for text in typed[:50]]
    return next(filter(is_request, texts), texts[0] if texts else "")
