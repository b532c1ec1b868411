"""Keeping what a reader found. Storing the same batch again changes nothing."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from typing import NamedTuple

from fleet.models import Agent, Session
from fleet.models.sends import OWN_PROMPT
from fleet.terminal.transcripts import entries as read
from fleet.terminal.transcripts.entries import Batch, Rewind
from fleet.terminal.transcripts.values import as_name
from handoffs.archive import search
from handoffs.models import Entry, ModelReply, Transcript
from handoffs.transcripts import masking, pauses

EDITABLE = ("text", "command", "edits", "plan", "failed", "started")


class Timeline:
    """Says which session a moment belongs to: the last that had begun, or else the first."""

    def __init__(self, sessions: Iterable[Session]) -> None:
        self.sessions = sorted(sessions, key=lambda session: (session.created_at, session.pk))
        self.beginnings = [session.created_at for session in self.sessions]

    def session_at(self, moment: datetime) -> Session:
        begun = bisect_right(self.beginnings, moment)
        return self.sessions[max(0, begun - 1)]


class Prepared(NamedTuple):
    """A batch that is masked and split into words, which is too slow to do in a transaction."""

    batch: Batch
    words: dict[str, str]  # by key


def prepare(agent: Agent, batch: Batch) -> Prepared:
    times_off = list(pauses.of(agent))

    def is_wanted(moment: datetime) -> bool:
        return not any(pauses.covers(pause, moment) for pause in times_off)

    entries = [masking.fit_to_keep(each) for each in batch.entries.values() if is_wanted(each.at)]
    fit = Batch(
        entries={entry.key: entry for entry in entries},
        replies={reply.key: reply for reply in batch.replies.values() if is_wanted(reply.at)},
        new_texts={key: masking.fit_text(text) for key, text in batch.new_texts.items()},
        rewinds=batch.rewinds,
    )
    return Prepared(fit, {entry.key: search.index_words(entry.text) for entry in entries})


def lock_entries_of(agent: Agent) -> None:
    """Two files may hold the same lines, so an agent's entries have one writer at a time."""
    agent.transcripts.select_for_update().order_by("pk").values("pk").first()


def store(transcript: Transcript, prepared: Prepared, timeline: Timeline) -> int:
    """Call it in a transaction, after `lock_entries_of`. Returns how many entries were new."""
    batch = prepared.batch
    added = store_entries(transcript, prepared, timeline)
    store_replies(transcript, batch.replies, timeline)
    for row in Entry.objects.filter(agent=transcript.agent, key__in=batch.new_texts):
        update(row, {"text": batch.new_texts[row.key]})
    for rewind in batch.rewinds:
        mark_rewound(transcript, rewind)
    return added


def store_entries(transcript: Transcript, prepared: Prepared, timeline: Timeline) -> int:
    unknown = dict(prepared.batch.entries)
    for row in Entry.objects.filter(key__in=list(unknown)).order_by():
        if row.agent_id == transcript.agent_id:
            fields = fields_of(prepared.batch.entries[row.key])
            update(row, {name: fields[name] for name in EDITABLE})
        if row.agent_id == transcript.agent_id or row.erased == Entry.Erased.PURGED:
            unknown.pop(row.key, None)
    rows = Entry.objects.bulk_create(
        Entry(
            agent_id=transcript.agent_id,
            transcript_id=transcript.pk,
            session_id=timeline.session_at(entry.at).pk,
            **fields_of(entry),
        )
        for entry in unknown.values()
    )
    search.add_entries({row.pk: prepared.words[row.key] for row in rows})
    return len(rows)


def fields_of(entry: read.Entry) -> dict[str, object]:
    return vars(entry) | {
        "by_person": entry.by_person and not entry.text.startswith(OWN_PROMPT),
        "edits": [vars(edit) for edit in entry.edits] or None,
        "plan": None if entry.plan is None else [vars(task) for task in entry.plan],
    }


def update(row: Entry, fields: dict[str, object]) -> None:
    changed = {name: value for name, value in fields.items() if getattr(row, name) != value}
    if row.erased or not changed:
        return
    still_kept = Entry.objects.filter(pk=row.pk, erased=Entry.Erased.NO)
    if still_kept.update(**changed) and "text" in changed:
        search.remove_entries([row.pk])
        search.add_entries({row.pk: search.index_words(str(changed["text"]))})


def store_replies(
    transcript: Transcript, replies: dict[str, read.Reply], timeline: Timeline
) -> None:
    unknown = dict(replies)
    for row in ModelReply.objects.filter(key__in=list(unknown)):
        if row.agent_id != transcript.agent_id:
            continue
        largest = row.tokens.largest(unknown.pop(row.key).tokens)
        if largest != row.tokens:
            ModelReply.objects.filter(pk=row.pk).update(**asdict(largest))
    ModelReply.objects.bulk_create(
        ModelReply(
            agent_id=transcript.agent_id,
            transcript_id=transcript.pk,
            session_id=timeline.session_at(reply.at).pk,
            key=reply.key,
            at=reply.at,
            subagent=as_name(reply.subagent),
            model=as_name(reply.model),
            window=reply.window,
            **vars(reply.tokens),
        )
        for reply in unknown.values()
    )


def mark_rewound(transcript: Transcript, rewind: Rewind) -> None:
    entries = Entry.objects.filter(agent=transcript.agent)
    first = entries.filter(key=rewind.key).first()
    if first:
        in_conversation = entries.filter(transcript__conversation=transcript.conversation)
        in_conversation.filter(at__range=(first.at, rewind.until)).update(rewound=True)
