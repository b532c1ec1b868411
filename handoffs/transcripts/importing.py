"""Taking in past conversations, which the `fleet` command has read from their files."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from fleet.errors import Problem
from fleet.models import Agent, Session
from fleet.prepared import prepared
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
    fits = [storing.prepare(part.batch) for part in parts]
    if dry_run:
        return [count_new(part, fit, agent_name) for part, fit in zip(parts, fits, strict=True)]
    with transaction.atomic():
        homes = homes_of(parts, agent_name)
        # In one order, since two requests of an import may be here at once.
        names = sorted({home.name for home in homes.values()}, key=str.lower)
        takers = {name: taker_named(name) for name in names}
        for (runtime, conversation), home in homes.items():
            if home.earlier and (agent := takers[home.name]):
                hand_over(runtime, conversation, agent)
        outcomes, unindexed = [], storing.Unindexed()
        for part, fit in zip(parts, fits, strict=True):
            home = homes[part.runtime, part.conversation]
            agent = takers[home.name]
            outcomes.append(
                take_part(part, fit, home, agent, unindexed) if agent else refusal(home.name)
            )
        unindexed.index()
        return outcomes


class Home(NamedTuple):
    """Where a conversation goes."""

    name: str  # of the agent
    earlier: Transcript | None  # of the same conversation

    @property
    def is_followed(self) -> bool:
        return self.earlier is not None and not self.earlier.imported


@prepared
def transcripts_of(runtime: str, conversation: str) -> QuerySet[Transcript]:
    known = Transcript.objects.filter(runtime=runtime, conversation=conversation)
    return known.select_related("agent").order_by("imported", "pk")[:1]


def homes_of(parts: list[Part], agent_name: str) -> dict[tuple[str, str], Home]:
    """By runtime and conversation. Its first part decides."""
    firsts = {(part.runtime, part.conversation): part for part in reversed(parts)}
    return {names: home_of(part, agent_name) for names, part in firsts.items()}


def home_of(part: Part, agent_name: str) -> Home:
    """An agent that we follow in this conversation keeps it, whatever name was asked for."""
    earlier = transcripts_of.first(part.runtime, part.conversation)
    if earlier and not (earlier.imported and agent_name):
        return Home(earlier.agent.name, earlier)
    return Home(as_agent_name(agent_name) or as_agent_name(f"imported-{part.project}"), earlier)


def taker_named(name: str) -> Agent | None:
    """With its entries locked. None if its transcripts are off."""
    agent = owner(name, role="")
    assert agent  # it has a name
    storing.lock_entries_of(agent)
    return agent if pauses.is_on(agent) else None


def refusal(name: str) -> Outcome:
    return Outcome(name, refused=f"Transcripts are off for {name}.")


def count_new(part: Part, fit: storing.Prepared, agent_name: str) -> Outcome:
    name, earlier = home_of(part, agent_name)
    agent = agent_named(name)
    if agent and not pauses.is_on(agent):
        return refusal(name)
    holder = earlier.agent if earlier else agent
    if not holder:
        return Outcome(name, len(fit.batch.entries))
    wanted = storing.wanted_of(holder, fit, storing.obstacles_to(holder, fit.batch)).batch.entries
    return Outcome(name, len(wanted) - holder.entries.filter(key__in=wanted).count())


@prepared
def imports_of(runtime: str, conversation: str, subagent: str) -> QuerySet[Transcript]:
    names = {"runtime": runtime, "conversation": conversation, "subagent": subagent}
    return Transcript.objects.filter(imported=True, **names).select_related("agent")


def take_part(
    part: Part, fit: storing.Prepared, home: Home, agent: Agent, unindexed: storing.Unindexed
) -> Outcome:
    transcript = imports_of.first(part.runtime, part.conversation, part.subagent)
    if not transcript:
        transcript, _ = Transcript.objects.get_or_create(
            {"agent": agent, "folder": part.folder},
            runtime=part.runtime,
            conversation=part.conversation,
            subagent=part.subagent,
            imported=True,
        )
    place = storing.live_timeline if home.is_followed else imported_timeline
    stored = storing.store(transcript, fit, place, unindexed)
    if home.is_followed:
        recording.from_entries(agent, stored)
    return Outcome(home.name, sum(not entry.revised for entry in stored))


@prepared
def imported_sessions(agent_id: int, conversation: str) -> QuerySet[Session]:
    return Session.objects.filter(agent_id=agent_id, imported__conversation=conversation)


def imported_timeline(transcript: Transcript, new: Batch) -> storing.Timeline:
    """A conversation begins a session, and so does each of its compactions."""
    agent = transcript.agent
    sessions = imported_sessions(agent.pk, transcript.conversation)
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
        session.change(ended_at=ended_at, prompts=session.prompts + prompts[session])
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
