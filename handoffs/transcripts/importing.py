"""Taking in past conversations, which the `fleet` command has read from their files."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import F, QuerySet

from fleet.errors import Problem
from fleet.models import Agent, Session
from fleet.terminal import runtimes
from fleet.terminal.transcripts.entries import Batch, Kind, ReadReply
from fleet.terminal.transcripts.values import as_count, as_name, as_text
from handoffs.models import Entry, EntryWords, ImportedSession, ModelReply, Transcript
from handoffs.snapshots.importing import agent_named, as_agent_name, owner
from handoffs.transcripts import pauses, storing

KEY = re.compile(r"[0-9a-f]{32}")


@dataclass
class Part:
    """A stretch of one file."""

    runtime: str
    conversation: str
    subagent: str
    folder: str
    project: str  # a name for where the work was done
    batch: Batch

    @property
    def is_storable(self) -> bool:
        """Its texts are made so when they are masked. This is about the rest."""
        batch = self.batch
        items = batch.entries_and_replies()
        keys = [each.key for each in items] + [each.key for each in batch.rewinds]
        moments = [*(each.at for each in items), *(rewind.until for rewind in batch.rewinds)]
        counts = [count for reply in batch.replies.values() for count in counts_of(reply)]
        return (
            self.runtime in runtimes.with_terminal()
            and all(name == as_name(name) for name in (self.conversation, self.subagent))
            and self.folder == as_text(self.folder)
            and all(KEY.fullmatch(key) for key in (*keys, *batch.new_texts))
            and all(moment.tzinfo and 1 < moment.year < 9999 for moment in moments)
            and all(count == as_count(count) for count in counts)
        )


def counts_of(reply: ReadReply) -> list[int]:
    return [*vars(reply.tokens).values(), reply.window or 0]


@dataclass
class Outcome:
    agent: str
    new: int = 0  # entries
    refused: str = ""


def take(parts: list[Part], agent_name: str, dry_run: bool) -> list[Outcome]:
    if not pauses.is_on(None):
        detail = "Transcripts are off for the fleet. First: fleet transcripts on"
        raise Problem("transcripts-off", detail, 409)
    prepared = [storing.prepare(part.batch) for part in parts]
    with transaction.atomic():
        return [
            take_part(part, fit, agent_name, dry_run)
            for part, fit in zip(parts, prepared, strict=True)
        ]


def take_part(part: Part, prepared: storing.Prepared, agent_name: str, dry_run: bool) -> Outcome:
    """An agent that we follow in this conversation keeps it, whatever name was asked for."""
    known = Transcript.objects.filter(runtime=part.runtime, conversation=part.conversation)
    earlier = known.select_related("agent").order_by("imported", "pk").first()
    name = as_agent_name(agent_name) or as_agent_name(f"imported-{part.project}")
    is_followed = earlier is not None and not earlier.imported
    if earlier and (is_followed or not agent_name):
        name = earlier.agent.name
    agent = agent_named(name)
    if agent and not pauses.is_on(agent):
        return Outcome(name, refused=f"Transcripts are off for {name}.")
    if dry_run:
        return Outcome(name, count_new(earlier.agent if earlier else agent, prepared))

    agent = agent or owner(name, role="")
    assert agent  # it has a name
    storing.lock_entries_of(agent)
    if earlier:
        hand_over(part.runtime, part.conversation, agent)
    transcript, _ = known.get_or_create(
        {"agent": agent, "folder": part.folder},
        runtime=part.runtime,
        conversation=part.conversation,
        subagent=part.subagent,
        imported=True,
    )
    place = storing.live_timeline if is_followed else imported_timeline
    stored = storing.store(transcript, prepared, place)
    return Outcome(name, sum(not entry.revised for entry in stored))


def count_new(agent: Agent | None, prepared: storing.Prepared) -> int:
    if not agent:
        return len(prepared.batch.entries)
    obstacles = storing.obstacles_to(agent, prepared.batch)
    wanted = storing.wanted_of(agent, prepared, obstacles).batch.entries
    return len(wanted) - agent.entries.filter(key__in=wanted).count()


def sessions_of(agent: Agent, conversation: str) -> QuerySet[Session]:
    return agent.sessions.filter(imported__conversation=conversation)


def imported_timeline(transcript: Transcript, new: Batch) -> storing.Timeline:
    """A conversation begins a session, and so does each of its compactions."""
    sessions = list(sessions_of(transcript.agent, transcript.conversation))
    moments = [each.at for each in new.entries_and_replies()]
    beginnings = [] if sessions else [min(moments)]
    for entry in new.entries.values():
        if entry.kind == Kind.COMPACTION and not entry.subagent:
            beginnings.append(entry.at)
    sessions += [open_session(transcript, moment) for moment in sorted(set(beginnings))]
    timeline = storing.Timeline(sorted(sessions, key=lambda each: (each.created_at, each.pk)))
    prompted = [entry.at for entry in new.entries.values() if entry.by_person]
    extend_sessions(timeline, moments, prompted)
    return timeline


def open_session(transcript: Transcript, moment: datetime) -> Session:
    session = transcript.agent.sessions.create(
        cause=ImportedSession.CAUSE, runtime=transcript.runtime, created_at=moment, ended_at=moment
    )
    ImportedSession.objects.create(session=session, conversation=transcript.conversation)
    return session


def extend_sessions(
    timeline: storing.Timeline, moments: Iterable[datetime], prompted: Iterable[datetime]
) -> None:
    ends = {timeline.session_at(moment): moment for moment in sorted(moments)}
    prompts = Counter(map(timeline.session_at, prompted))
    for session, end in ends.items():
        session.change(
            ended_at=max(end, session.ended_at or end),
            prompts=F("prompts") + prompts[session],
        )


def hand_over(runtime: str, conversation: str, agent: Agent) -> None:
    """What was imported under another name moves, so that it is neither shown nor counted twice."""
    imported = Transcript.objects.filter(imported=True, runtime=runtime, conversation=conversation)
    transcripts = list(imported.exclude(agent=agent))
    if not transcripts:
        return
    purged = Entry.objects.filter(transcript__in=transcripts, erased=Entry.Erased.PURGED)
    has_already = agent.entries.order_by().values("key")
    doubles = Entry.objects.filter(transcript__in=transcripts, key__in=has_already)
    EntryWords.objects.filter(pk__in=doubles.values("pk")).delete()
    doubles.exclude(pk__in=purged).delete()
    Entry.objects.filter(transcript__in=transcripts).exclude(key__in=has_already).update(
        agent=agent
    )
    replies = ModelReply.objects.filter(transcript__in=transcripts)
    replies.filter(key__in=agent.replies.values("key")).delete()
    replies.update(agent=agent)
    sessions = Session.objects.filter(imported__conversation=conversation, runtime=runtime)
    sessions.update(agent=agent)
    imported.update(agent=agent)
