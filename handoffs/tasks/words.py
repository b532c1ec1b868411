"""Reading what people said, as the composer takes it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import QuerySet

from fleet.models import Agent, Send, User
from handoffs.carried.words import (
    QUEUE,
    REVIEW,
    Said,
    is_request,
    persons_part,
    sender_of,
    title_of,
)
from handoffs.models import Note, Task, Word

COLUMNS = (
    *("pk", "created_at", "author", "occasion", "about", "text", "agent", "agent__name"),
    *("task__state", "task__is_current", "note", "send", "entry", "entry__session"),
    *("entry__text", "entry__rewound"),
)
Row = dict[str, Any]


def carried_by(agent: Agent, without_notes: Collection[int] = ()) -> list[Said]:
    return said_in(Word.objects.filter(carrier=agent), agent, without_notes)


def said_in(
    words: QuerySet[Word], reader: Agent | None, without_notes: Collection[int] = ()
) -> list[Said]:
    """Oldest first. Without what was purged or taken back, or will reach the agent by itself."""
    rows = in_order([dict(row) for row in words.values(*COLUMNS)])
    notes = readable_notes(rows) if any(row["note"] for row in rows) else {}
    said = []
    for row in rows:
        text, about = row["entry__text"] or row["text"], row["about"]
        note = notes.get(row["note"])
        if note and note.pk not in without_notes:
            text, about = note.text, note.question.text if hasattr(note, "question") else ""
        if row["entry__rewound"] or not (text := persons_part(text)):
            continue
        is_closed = row["task__state"] not in (None, *Task.OPEN)
        said.append(
            Said(
                text=text,
                at=row["created_at"],
                number=row["pk"],
                entry=row["entry"],
                author=sender_of(row["author"], text),
                occasion=row["occasion"],
                about=about,
                to="" if reader and row["agent"] == reader.pk else row["agent__name"],
                is_earlier=is_closed and not row["task__is_current"],
            )
        )
    return said


def of_task(task: Task) -> list[Said]:
    """With the words that wait with it in the queue, which have no number yet."""
    return [*said_in(task.words.all(), task.agent), *unread(task)]


def unread(task: Task) -> list[Said]:
    if not task.request or not task.requested_at:
        return []
    author = sender_of(task.requested_by, task.request)
    occasion = REVIEW if task.begun_at else QUEUE
    return [Said(task.request, task.requested_at, author=author, occasion=occasion)]


def in_order(rows: list[Row]) -> list[Row]:
    """As they came, since a clock can step back. A hook can overtake a transcript, so its order decides."""
    written = defaultdict(list)
    for row in rows:
        if row["entry"]:
            written[row["agent"]].append(row)
    for own in written.values():
        own.sort(key=lambda row: (row["entry__session"], row["entry"]), reverse=True)
    rows = [written[row["agent"]].pop() if row["entry"] else row for row in rows]
    # Only the clock can place a note among prompts that were stored late, as when no worker ran.
    for place in reversed(range(len(rows) - 1)):
        note = rows[place]
        while note["note"] and place + 1 < len(rows):
            if rows[place + 1]["note"] or rows[place + 1]["created_at"] >= note["created_at"]:
                break
            rows[place : place + 2] = rows[place + 1], note
            place += 1
    return rows


def readable_notes(rows: list[Row]) -> dict[int, Note]:
    """One that is typed is a prompt. One by a user who has been disabled since is never given."""
    typed = {row["send"] for row in rows if row["send"]}
    disabled = set(User.objects.filter(is_active=False).values_list("name", flat=True))
    notes = Note.objects.filter(pk__in=[row["note"] for row in rows if row["note"]])
    return {
        note.pk: note
        for note in notes.select_related("question", "send")
        if note.send_id not in typed
        and not (note.send and note.send.state in Send.OPEN)
        and (note.author not in disabled or note.was_read or note.briefed_in_id)
    }


def retitle(tasks: Iterable[Task]) -> None:
    """After its first request may have been taken back, changed or purged."""
    for task in tasks:
        if task.requested_by and not task.words.exclude(entry=None).filter(
            created_at=task.created_at
        ):
            continue  # it was queued, and its words have no entry to lose
        requests = (each.text for each in said_in(task.words.all(), task.agent))
        title = title_of(next(filter(is_request, requests), ""))
        if title != task.title:
            task.change(title=title)
