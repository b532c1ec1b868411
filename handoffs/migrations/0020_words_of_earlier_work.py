"""Give each agent a task, with all that people have said to it and to those whose work it has."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db import migrations
from django.db.models import Q
from django.db.models.functions import Left

OPENING = 300  # characters of a text, which is enough to know it by
SKILL = re.compile(r"\s*[/$]fleet-")
Said = tuple[int, datetime, str, dict[str, Any]]  # to whom, when, its opening, and its row's fields


def squeezed(text: str) -> str:
    return "".join(text[:OPENING].split())[: OPENING // 3]


def from_transcripts(apps: Any, db: str) -> Iterator[Said]:
    Entry, Send = apps.get_model("handoffs", "Entry"), apps.get_model("fleet", "Send")
    authors = defaultdict(list)
    sends = Send.objects.using(db).exclude(step="waiting").order_by("pk")
    for agent, text, author, at in sends.values_list(
        "agent", Left("text", OPENING), "author", "created_at"
    ):
        authors[agent, squeezed(text)].append((at, author))
    own = Entry.objects.using(db).filter(subagent="", erased="", rewound=False)
    said = own.filter(Q(by_person=True) | Q(kind="prompt", text__startswith="[from your lead, "))
    rows = said.exclude(session__cause="imported").order_by("session", "pk")
    for pk, agent, session, at, text in rows.values_list(
        "pk", "agent", "session", "at", Left("text", OPENING)
    ):
        if SKILL.match(text):
            continue
        waiting = authors[agent, squeezed(text)]
        was_sent = waiting and (waiting[0][0] - at).total_seconds() < 5
        word = {
            "entry_id": pk,
            "session_id": session,
            "author": waiting.pop(0)[1] if was_sent else "",
        }
        if len(text) <= 40:
            before = own.filter(session=session, pk__lt=pk, kind__in=("prompt", "answer"))
            answer = before.order_by("pk").last()
            if answer and answer.kind == "answer" and "?" in answer.text[-200:]:
                word["about"] = " ".join(answer.text[-200:].split())
        yield agent, at, text, word


def from_elsewhere(apps: Any, db: str, transfers: list[Any]) -> Iterator[Said]:
    for heard in apps.get_model("handoffs", "HeardPrompt").objects.using(db):
        word = {"text": heard.text, "session_id": heard.session_id, "awaits_entry": True}
        yield heard.agent_id, heard.created_at, heard.text, word
    for note in apps.get_model("handoffs", "Note").objects.using(db).filter(for_briefing=True):
        word = {"note_id": note.pk, "author": note.author, "occasion": "note"}
        yield note.agent_id, note.created_at, "", word
    seen = set()
    for transfer in transfers:
        if transfer.note:
            word = {"text": transfer.note, "author": transfer.requested_by, "occasion": "transfer"}
            yield transfer.taker_id, transfer.handed_at, "", word
        for asked in transfer.asked:  # only a send that its giver never got is nowhere else
            key = (asked["at"], asked["text"])
            if "which it never got" in asked["remarks"] and key not in seen:
                seen.add(key)
                word = {"text": asked["text"], "author": asked["author"][:64]}
                yield transfer.giver_id, datetime.fromisoformat(asked["at"]), asked["text"], word


def path_of(agent: int, at: datetime, given: dict[int, list[Any]]) -> list[Any]:
    """The transfers that took along what was said to this agent at this time."""
    path = []
    while transfer := next((each for each in given[agent] if each.handed_at > at), None):
        path.append(transfer)
        agent, at = transfer.taker_id, transfer.handed_at
    return path


def forwards(apps: Any, schema_editor: Any) -> None:
    db = schema_editor.connection.alias
    Task, Word = apps.get_model("handoffs", "Task"), apps.get_model("handoffs", "Word")
    handed = apps.get_model("handoffs", "Transfer").objects.using(db).exclude(handed_at=None)
    transfers = list(handed.defer("briefing", "account").order_by("handed_at"))
    given = defaultdict(list)
    for transfer in transfers:
        if not transfer.spool_id:
            given[transfer.giver_id].append(transfer)
    agents = apps.get_model("fleet", "Agent").objects.using(db)
    retired = set(agents.exclude(retired_at=None).values_list("pk", flat=True))
    cleared = apps.get_model("fleet", "Session").objects.using(db).filter(cause="cleared")
    began_afresh = dict(cleared.filter(prompts__gt=0).order_by("pk").values_list("agent", "pk"))

    tasks: dict[tuple[int, bool], Any] = {}
    every = [*from_transcripts(apps, db), *from_elsewhere(apps, db, transfers)]
    for agent, at, text, fields in sorted(every, key=lambda said: said[1]):
        path = path_of(agent, at, given)
        carrier = path[-1].taker_id if path else agent
        session = fields.get("session_id")
        is_earlier = bool(not path and session and session < began_afresh.get(agent, 0))
        task = tasks.get((carrier, is_earlier))
        if not task:
            is_over = is_earlier or carrier in retired
            task = tasks[carrier, is_earlier] = Task.objects.using(db).create(
                agent_id=carrier,
                is_current=not is_earlier,
                state="dropped" if is_over else "working",
                summary="It ended before tasks were kept." if is_over else "",
                created_at=at,
                changed_at=at,
            )
        if not task.title and len(text.split()) > 2 and not text.startswith("<"):
            title = " ".join(text.split())
            task.title = title if len(title) <= 80 else f"{title[:79]}…"
            task.save(update_fields=["title"])
        word = Word.objects.using(db).create(
            task=task, agent_id=agent, carrier_id=carrier, created_at=at, **fields
        )
        for transfer in path:
            transfer.task = task
            if transfer.state != "done":  # a cancel gives these back
                transfer.carried.setdefault("words", []).append(word.pk)
                transfer.carried |= {"tasks": [task.pk], "givers_task": task.pk}
                transfer.carried["its_state"] = ["working", "", ""]
    handed.bulk_update(transfers, ["task", "carried"], batch_size=100)


class Migration(migrations.Migration):
    dependencies = [("handoffs", "0019_tasks")]

    operations = [migrations.RunPython(forwards, migrations.RunPython.noop)]
