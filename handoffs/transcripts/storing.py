"""Keeping what a reader found. Storing the same batch again changes nothing."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from fleet import clock
from fleet.models import Agent, PurgedSecret, Session
from fleet.models.sends import FROM_LEAD, OWN_PROMPT
from fleet.terminal.secrets.masker import PURGED, Masker
from fleet.terminal.transcripts import entries as read
from fleet.terminal.transcripts.entries import Batch, Rewind
from fleet.terminal.transcripts.values import as_name
from handoffs.archive import bulk, search
from handoffs.models import (
    Entry,
    ImportedSession,
    ModelReply,
    PurgedLines,
    Transcript,
    TranscriptPause,
)
from handoffs.transcripts import masking, pauses, quotes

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
    masker: Masker


def live_timeline(transcript: Transcript, new: Batch) -> Timeline:
    agent = transcript.agent
    sessions = list(agent.sessions.exclude(cause=ImportedSession.CAUSE))
    return Timeline(sessions or [agent.open_session("start")])


def prepare(batch: Batch) -> Prepared:
    masker = PurgedSecret.masker()
    entries = {each.key: masking.fit_to_keep(each, masker) for each in batch.entries.values()}
    fit = Batch(
        entries=entries,
        replies={reply.key: reply for reply in batch.replies.values()},
        new_texts={key: masking.fit_words(text, masker) for key, text in batch.new_texts.items()},
        rewinds=batch.rewinds,
    )
    words = {key: search.index_words(entry.text) for key, entry in entries.items()}
    return Prepared(fit, words, masker)


def lock_entries_of(agent: Agent) -> None:
    """Two files may hold the same lines, so an agent's entries have one writer at a time."""
    agent.lock()


def store(
    transcript: Transcript, prepared: Prepared, place: Callable[[Transcript, Batch], Timeline]
) -> int:
    """Call it in a transaction, after `lock_entries_of`. Returns how many entries were new."""
    agent = transcript.agent
    batch, words, masker = wanted_of(agent, prepared)
    new = Batch(update_known_entries(agent, batch), update_known_replies(agent, batch))
    if new.entries or new.replies:
        timeline = place(transcript, new)
        add_entries(transcript, new.entries.values(), words, timeline)
        add_replies(transcript, new.replies.values(), timeline)
    for row in agent.entries.filter(key__in=batch.new_texts):
        take_edit(row, {"text": masking.mask_for(row.kind, masker)(batch.new_texts[row.key])})
    for rewind in batch.rewinds:
        mark_rewound(transcript, rewind)
    return len(new.entries)


def wanted_of(agent: Agent, prepared: Prepared) -> Prepared:
    """Without what was said while transcripts were off, or has been purged since."""
    if prepared.masker != PurgedSecret.masker():
        prepared = prepare(prepared.batch)
    for pause in pauses.of(agent):
        prepared = prepared._replace(batch=outside(pause, prepared.batch))
    for purged in PurgedLines.objects.filter(agent=agent):
        prepared = without_lines(agent, purged, prepared)
    return prepared


def outside(pause: TranscriptPause, batch: Batch) -> Batch:
    return replace(
        batch,
        entries={e.key: e for e in batch.entries.values() if not pauses.covers(pause, e.at)},
        replies={r.key: r for r in batch.replies.values() if not pauses.covers(pause, r.at)},
    )


def without_lines(agent: Agent, purged: PurgedLines, prepared: Prepared) -> Prepared:
    """The purge itself has judged the entries that were stored by then."""
    cut = partial(quotes.without, digests=set(purged.digests))
    batch = prepared.batch
    earlier = [key for key, entry in batch.entries.items() if entry.at <= purged.created_at]
    judged = agent.entries.filter(key__in=earlier).values_list("key", flat=True)
    entries, words = dict(batch.entries), dict(prepared.words)
    for key in set(earlier).difference(judged):
        entry = entries[key]
        edits = [replace(edit, old=cut(edit.old), new=cut(edit.new)) for edit in entry.edits]
        entries[key] = replace(entry, text=cut(entry.text), command=cut(entry.command), edits=edits)
        words[key] = search.index_words(entries[key].text)
    new_texts = {key: cut(text) for key, text in batch.new_texts.items()}
    return prepared._replace(
        batch=replace(batch, entries=entries, new_texts=new_texts), words=words
    )


def update_known_entries(agent: Agent, batch: Batch) -> dict[str, read.ReadEntry]:
    """Returns the others. One that was purged is not new, whichever agent had it."""
    new = dict(batch.entries)
    for row in Entry.objects.filter(key__in=list(new)).order_by():
        if row.agent_id == agent.pk:
            fields = fields_of(batch.entries[row.key])
            take_edit(row, {name: fields[name] for name in EDITABLE})
        if row.agent_id == agent.pk or row.erased == Entry.Erased.PURGED:
            new.pop(row.key, None)
    return new


def add_entries(
    transcript: Transcript,
    entries: Iterable[read.ReadEntry],
    words: dict[str, str],
    timeline: Timeline,
) -> None:
    untouched = {"rewound": False, "erased": "", "stored_at": clock.now()}
    rows = [place_of(transcript, timeline, e.at) | fields_of(e) | untouched for e in entries]
    bulk.insert(Entry, rows)
    added = Entry.objects.filter(key__in=[row["key"] for row in rows]).order_by()
    search.add_entries(
        {
            pk: words[key]
            for pk, key, agent_id in added.values_list("pk", "key", "agent")
            if agent_id == transcript.agent_id
        }
    )


def place_of(transcript: Transcript, timeline: Timeline, moment: datetime) -> dict[str, object]:
    return {
        "agent_id": transcript.agent_id,
        "transcript_id": transcript.pk,
        "session_id": timeline.session_at(moment).id,
    }


def fields_of(entry: read.ReadEntry) -> dict[str, object]:
    return vars(entry) | {
        "by_person": entry.by_person and not entry.text.startswith((OWN_PROMPT, FROM_LEAD)),
        "edits": [vars(edit) for edit in entry.edits] or None,
        "plan": None if entry.plan is None else [vars(task) for task in entry.plan],
    }


def take_edit(row: Entry, fields: dict[str, object]) -> None:
    """The file still has what a purge has cut out of an entry, so such a one stays as it is."""
    if PURGED not in str([getattr(row, name) for name in EDITABLE]):
        update(row, fields)


def update(row: Entry, fields: dict[str, object]) -> None:
    changed = {name: value for name, value in fields.items() if getattr(row, name) != value}
    if row.erased or not changed:
        return
    still_kept = Entry.objects.filter(pk=row.pk, erased=Entry.Erased.NO)
    if still_kept.update(**changed) and "text" in changed:
        search.remove_entries([row.pk])
        search.add_entries({row.pk: search.index_words(str(changed["text"]))})


def update_known_replies(agent: Agent, batch: Batch) -> dict[str, read.ReadReply]:
    """Returns the others."""
    new = dict(batch.replies)
    for row in ModelReply.objects.filter(key__in=list(new)):
        if row.agent_id != agent.pk:
            continue
        largest = row.tokens.largest(new.pop(row.key).tokens)
        if largest != row.tokens:
            ModelReply.objects.filter(pk=row.pk).update(**asdict(largest))
    return new


def add_replies(
    transcript: Transcript, replies: Iterable[read.ReadReply], timeline: Timeline
) -> None:
    rows = []
    for reply in replies:
        names = {"subagent": as_name(reply.subagent), "model": as_name(reply.model)}
        about = {"key": reply.key, "at": reply.at, "window": reply.window, **names}
        rows.append(place_of(transcript, timeline, reply.at) | about | vars(reply.tokens))
    bulk.insert(ModelReply, rows)


def mark_rewound(transcript: Transcript, rewind: Rewind) -> None:
    entries = Entry.objects.filter(agent=transcript.agent)
    first = entries.filter(key=rewind.key).first()
    if first:
        in_conversation = entries.filter(transcript__conversation=transcript.conversation)
        in_conversation.filter(at__range=(first.at, rewind.until)).update(rewound=True)
