"""Keeping what a reader found. Storing the same batch again changes nothing."""

from collections.abc import Callable, Iterable, Sized
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from django.db import connection
from django.db.models import Max, Q

from fleet import clock
from fleet.models import Agent, PurgedSecret, Session
from fleet.models.sends import FROM_LEAD, OWN_PROMPT
from fleet.terminal.secrets.masker import PURGED, Masker
from fleet.terminal.transcripts import entries as read
from fleet.terminal.transcripts import masking
from fleet.terminal.transcripts.entries import Batch, Kind, Rewind
from fleet.terminal.transcripts.values import as_name
from handoffs.models import (
    Entry,
    ImportedSession,
    ModelReply,
    PurgedLines,
    Transcript,
)
from handoffs.snapshots import bulk, search
from handoffs.transcripts import pauses, quotes

EDITABLE = ("text", "command", "edits", "plan", "failed", "ending", "started")
# An agent's every tool call brings a batch, and building a queryset costs ten times its SQL.
PRESENT_SESSION = """
    SELECT session.id, session.cause, session.created_at
    FROM fleet_session session JOIN fleet_agent agent ON agent.session_id = session.id
    WHERE agent.id = %s
"""
OBSTACLES = """
    SELECT
        (SELECT COUNT(*) FROM fleet_purgedsecret),
        EXISTS (SELECT 1 FROM handoffs_transcriptpause WHERE agent_id = %s OR agent_id IS NULL),
        EXISTS (SELECT 1 FROM handoffs_purgedlines WHERE agent_id = %s),
        EXISTS (SELECT 1 FROM handoffs_entry WHERE key IN ({entries})),
        EXISTS (SELECT 1 FROM handoffs_modelreply WHERE key IN ({replies}))
"""
ENTRY_IDS = "SELECT key, id, agent_id FROM handoffs_entry WHERE key IN ({entries})"


class Timeline:
    """Says which session a moment belongs to: the last that had begun, or else the first."""

    def __init__(self, oldest_first: list[Session]) -> None:
        self.sessions = oldest_first
        self.now = clock.now()

    def has_begun(self, session: Session, moment: datetime) -> bool:
        """One that is dated in the future began before the clock stepped back."""
        is_live = session.cause != ImportedSession.CAUSE
        return session.created_at <= moment or (is_live and session.created_at > self.now)

    def session_at(self, moment: datetime) -> Session:
        for session in reversed(self.sessions):
            if self.has_begun(session, moment):
                return session
        return self.sessions[0]


class Prepared(NamedTuple):
    """A batch that is masked and split into words, which is too slow to do in a transaction."""

    batch: Batch
    words: dict[str, str]  # by key
    masker: Masker


class Obstacles(NamedTuple):
    """What stands between a batch and a plain insert. Most batches meet none of it."""

    purged_secrets: int
    pauses: bool
    purged_lines: bool
    known_entries: bool
    known_replies: bool


def live_timeline(transcript: Transcript, new: Batch) -> Timeline:
    """Another process may have begun a session since the agent was loaded."""
    agent = transcript.agent
    present = Timeline(list(Session.objects.raw(PRESENT_SESSION, [agent.pk])))
    earliest = min(each.at for each in new.entries_and_replies())
    if present.sessions and present.has_begun(present.sessions[0], earliest):
        return present
    sessions = list(agent.sessions.exclude(cause=ImportedSession.CAUSE).order_by("pk"))
    return Timeline(sessions or [agent.open_session("start")])


def refile(ended: Session, session: Session) -> None:
    """The news of a session may come after its first entries, as when the worker was away.

    They are the last that arrived, whatever the dates of earlier ones say.
    """
    since_it_began = Q(at__range=(session.created_at, clock.now()))
    for rows in (ended.entries.all(), ended.replies.all()):
        before = rows.filter(~since_it_began, subagent="").aggregate(last=Max("pk", default=0))
        late = rows.filter(since_it_began, pk__gt=before["last"])
        if session.cause != Session.UNPLANNED and ended.conversation:  # it has a new one
            late = late.exclude(transcript__conversation=ended.conversation)
        late.update(session=session)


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


class Unindexed(dict[int, str]):
    """New entries' words, by id. The index takes those of many batches faster if it gets them at once."""

    def index(self) -> None:
        search.add_entries(self)
        self.clear()


def store(
    transcript: Transcript,
    prepared: Prepared,
    place: Callable[[Transcript, Batch], Timeline],
    unindexed: Unindexed | None = None,
) -> list[Entry]:
    """Call it in a transaction, after `lock_entries_of`.

    Returns the new entries in the file's order, after any earlier ones that it `revised`.
    Whoever gives `unindexed` must `index` it before the transaction ends.
    """
    agent = transcript.agent
    obstacles = obstacles_to(agent, prepared.batch)
    batch, words, masker = wanted_of(agent, prepared, obstacles)
    new = Batch(dict(batch.entries), dict(batch.replies))
    revised = []
    waiting = Unindexed() if unindexed is None else unindexed
    if obstacles.known_entries:
        waiting.index()  # since an edit replaces its entry's words
        for row in Entry.objects.filter(key__in=list(new.entries)).order_by():
            if row.erased == Entry.Erased.PURGED:
                drop_remarks_from(row, new)
            if row.agent_id == agent.pk:
                new.entries.pop(row.key, None)
                fields = fields_of(batch.entries[row.key])
                revised += take_edit(row, {name: fields[name] for name in EDITABLE})
            elif row.erased == Entry.Erased.PURGED:  # it is not new, whichever agent had it
                new.entries.pop(row.key, None)
    if obstacles.known_replies:
        for reply in ModelReply.objects.filter(key__in=list(new.replies)):
            if reply.agent_id == agent.pk:
                take_larger_counts(reply, new.replies.pop(reply.key))

    added = []
    if new.entries or new.replies:
        timeline = place(transcript, new)
        added = add_entries(transcript, new.entries.values(), timeline)
        waiting.update({entry.id: words[entry.key] for entry in added})
        rows = [
            place_of(transcript, timeline, r.at) | reply_fields(r) for r in new.replies.values()
        ]
        bulk.insert(ModelReply, rows)
    if batch.new_texts or unindexed is None:
        waiting.index()
    if batch.new_texts:
        for row in agent.entries.filter(key__in=batch.new_texts):
            text = masking.fit_as(row.kind, batch.new_texts[row.key], masker)
            revised += take_edit(row, {"text": text})
    for rewind in batch.rewinds:
        revised += mark_rewound(transcript, rewind)
    for row in revised:
        row.revised = True
    return [*revised, *added]


def drop_remarks_from(purged: Entry, new: Batch) -> None:
    """An entry may have been purged before its remarks were ever read."""
    if purged.kind in (Kind.TOOL, Kind.REMARK):
        return
    for entry in list(new.entries.values()):
        is_from_it = entry.call_id == purged.call_id if entry.call_id else entry.at == purged.at
        if entry.kind == Kind.REMARK and is_from_it:
            del new.entries[entry.key]


def obstacles_to(agent: Agent, batch: Batch) -> Obstacles:
    query = OBSTACLES.format(entries=places(batch.entries), replies=places(batch.replies))
    with connection.cursor() as cursor:
        cursor.execute(query, [agent.pk, agent.pk, *batch.entries, *batch.replies])
        return Obstacles(*cursor.fetchone())


def places(keys: Sized) -> str:
    return ", ".join(["%s"] * len(keys)) or "NULL"


def wanted_of(agent: Agent, prepared: Prepared, obstacles: Obstacles) -> Prepared:
    """Without what was said while transcripts were off, or has been purged since."""
    if obstacles.purged_secrets != len(prepared.masker.purged):
        prepared = prepare(prepared.batch)
    if obstacles.pauses:
        for pause in pauses.of(agent):
            batch = prepared.batch
            entries = {e.key: e for e in batch.entries.values() if not pauses.covers(pause, e.at)}
            replies = {r.key: r for r in batch.replies.values() if not pauses.covers(pause, r.at)}
            prepared = prepared._replace(batch=replace(batch, entries=entries, replies=replies))
    if obstacles.purged_lines:
        for purged in PurgedLines.objects.filter(agent=agent):
            prepared = without_lines(agent, purged, prepared)
    return prepared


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
        entries[key] = replace(
            entry,
            text=cut(entry.text),
            about=cut(entry.about),
            command=cut(entry.command),
            edits=edits,
            plan=entry.plan and [replace(item, text=cut(item.text)) for item in entry.plan],
        )
        words[key] = search.index_words(entries[key].text)
    new_texts = {key: cut(text) for key, text in batch.new_texts.items()}
    return prepared._replace(
        batch=replace(batch, entries=entries, new_texts=new_texts), words=words
    )


def add_entries(
    transcript: Transcript, entries: Iterable[read.ReadEntry], timeline: Timeline
) -> list[Entry]:
    untouched = {"rewound": False, "erased": "", "stored_at": clock.now()}
    rows = {e.key: place_of(transcript, timeline, e.at) | fields_of(e) | untouched for e in entries}
    if not rows:
        return []
    bulk.insert(Entry, list(rows.values()))
    with connection.cursor() as cursor:
        cursor.execute(ENTRY_IDS.format(entries=places(rows)), [*rows])
        found = cursor.fetchall()
    for key, pk, agent_id in found:
        if agent_id == transcript.agent_id:
            rows[key]["id"] = pk
    return [bulk.as_instance(Entry, row) for row in rows.values()]


def place_of(transcript: Transcript, timeline: Timeline, moment: datetime) -> dict[str, object]:
    return {
        "agent_id": transcript.agent_id,
        "transcript_id": transcript.pk,
        "session_id": timeline.session_at(moment).id,
    }


def fields_of(entry: read.ReadEntry) -> dict[str, object]:
    by_person = entry.by_person and not entry.text.startswith((OWN_PROMPT, FROM_LEAD))
    is_no_remark = entry.kind == Kind.REMARK and not by_person  # we typed it during a turn
    return vars(entry) | {
        "kind": Kind.PROMPT if is_no_remark else entry.kind,
        "by_person": by_person,
        "edits": [vars(edit) for edit in entry.edits] or None,
        "plan": None if entry.plan is None else [vars(item) for item in entry.plan],
    }


def take_edit(row: Entry, fields: dict[str, object]) -> list[Entry]:
    """The file still has what a purge has cut out of an entry, so such a one stays as it is."""
    is_cut = PURGED in str([getattr(row, name) for name in EDITABLE])
    return [row] if not is_cut and update(row, fields) else []


def update(row: Entry, fields: dict[str, object]) -> bool:
    changed = {name: value for name, value in fields.items() if getattr(row, name) != value}
    if row.erased or not changed:
        return False
    if not Entry.objects.filter(pk=row.pk, erased=Entry.Erased.NO).update(**changed):
        return False
    vars(row).update(changed)
    if "text" in changed:
        search.remove_entries([row.pk])
        search.add_entries({row.pk: search.index_words(row.text)})
    return True


def reply_fields(reply: read.ReadReply) -> dict[str, object]:
    names = {"subagent": as_name(reply.subagent), "model": as_name(reply.model)}
    plain = {name: value for name, value in vars(reply).items() if name != "tokens"}
    return plain | names | vars(reply.tokens)


def take_larger_counts(row: ModelReply, reply: read.ReadReply) -> None:
    counts = vars(reply.tokens) | {"cache_write_hour": reply.cache_write_hour}
    if larger := {name: count for name, count in counts.items() if count > getattr(row, name)}:
        ModelReply.objects.filter(pk=row.pk).update(**larger)


def mark_rewound(transcript: Transcript, rewind: Rewind) -> list[Entry]:
    """Returns the first of them."""
    entries = Entry.objects.filter(agent=transcript.agent)
    first = entries.filter(key=rewind.key).first()
    if not first:
        return []
    following = entries.filter(transcript__conversation=transcript.conversation, pk__gte=first.pk)
    following.filter(at__range=(first.at, rewind.until)).update(rewound=True)
    first.rewound = True
    return [first]
