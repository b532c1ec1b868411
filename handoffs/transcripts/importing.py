"""Taking in past conversations, which the `fleet` command has read from their files."""

import re
from collections import Counter
from dataclasses import dataclass

from django.db import transaction
from django.db.models import F

from fleet.errors import Problem
from fleet.models import Agent, Session
from fleet.terminal import runtimes
from fleet.terminal.transcripts.entries import Batch, Kind
from fleet.terminal.transcripts.values import as_count, as_name, as_text
from handoffs.models import Entry, EntryWords, ImportedSession, ModelReply, Transcript
from handoffs.snapshots.importing import agent_named, as_agent_name, owner
from handoffs.tasks import recording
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
        counts = [count for each in batch.replies.values() for count in vars(each.tokens).values()]
        for reply in batch.replies.values():
            counts += [reply.window or 0, reply.cache_write_hour, reply.calls]
        remarks = [each for each in batch.entries.values() if each.kind == Kind.REMARK]
        return (
            self.runtime in runtimes.with_terminal()
            and all(name == as_name(name) for name in (self.conversation, self.subagent))
            and self.folder == as_text(self.folder)
            and all(KEY.fullmatch(key) for key in (*keys, *batch.new_texts))
            and all(moment.tzinfo and 1 < moment.year < 9999 for moment in moments)
            and all(each.by_person and not each.subagent for each in remarks)
            and all(count == as_count(count) for count in counts)
        )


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
        holder = earlier.agent if earlier else agent
        if not holder:
            return Outcome(name, len(prepared.batch.entries))
        obstacles = storing.obstacles_to(holder, prepared.batch)
        wanted = storing.wanted_of(holder, prepared, obstacles).batch.entries
        return Outcome(name, len(wanted) - holder.entries.filter(key__in=wanted).count())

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
    if is_followed:
        recording.from_entries(agent, stored)
    return Outcome(name, sum(not entry.revised for entry in stored))


def imported_timeline(transcript: Transcript, new: Batch) -> storing.Timeline:
    """A conversation begins a session, and so does each of its compactions."""
    agent = transcript.agent
    sessions = list(agent.sessions.filter(imported__conversation=transcript.conversation))
    moments = sorted(each.at for each in new.entries_and_replies())
    beginnings = set() if sessions else {moments[0]}
    for entry in new.entries.values():
        if entry.kind == Kind.COMPACTION and not entry.subagent:
            beginnings.add(entry.at)
    for at in sorted(beginnings):
        session = agent.sessions.create(
            cause=ImportedSession.CAUSE, runtime=transcript.runtime, created_at=at, ended_at=at
        )
        ImportedSession.objects.create(session=session, conversation=transcript.conversation)
        sessions.append(session)

    timeline = storing.Timeline(sorted(sessions, key=lambda each: (each.created_at, each.pk)))
    ends = {timeline.session_at(moment): moment for moment in moments}
    asked = (each for each in new.entries.values() if each.kind == Kind.PROMPT and each.by_person)
    prompts = Counter(timeline.session_at(each.at) for each in asked)
    for session, end in ends.items():
        ended_at = max(end, session.ended_at or end)
        session.change(ended_at=ended_at, prompts=F("prompts") + prompts[session])
    return timeline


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
