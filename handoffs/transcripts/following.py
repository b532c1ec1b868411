"""Reading agents' files as they grow. Only a host's worker may, and never in a transaction."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from django.db import transaction

from fleet import clock
from fleet.errors import Problem
from fleet.models import Agent
from fleet.terminal import runtimes
from fleet.terminal.transcripts import files
from fleet.terminal.transcripts.files import Bookmark, Stretch
from fleet.terminal.transcripts.stores import FileStore
from handoffs.models import Entry, Transcript
from handoffs.tasks import recording
from handoffs.transcripts import importing, naming, storing


class Batch(NamedTuple):
    """What came of one reading of a file."""

    entries: Sequence[Entry] = ()  # those that are new, or revised
    has_news: bool = False
    has_more: bool = False
    has_other_files: bool = False  # the agent's list of transcripts is out of date


def catch_up(agent: Agent) -> None:
    """Read the agent's files to their ends, now. Safe beside its owner and other workers."""
    is_behind = True
    while is_behind:
        batches = [read_batch(transcript) for transcript in naming.in_use_by(agent)]
        is_behind = any(batch.has_more or batch.has_other_files for batch in batches)


def is_still_watched(transcript: Transcript) -> bool:
    """Ask once it has been read to its end."""
    until = transcript.watched_until
    if until and until < clock.now():
        transcript.change({"watched_until": until}, watched_until=None)
        return False
    return until is not None


@cache
def store_of(runtime: str) -> FileStore:
    reader_class = runtimes.get(runtime).transcript_reader
    return reader_class.store if reader_class else FileStore()


def read_batch(transcript: Transcript) -> Batch:
    """A file that is missing, or is no transcript, has nothing."""
    reader_class = runtimes.get(transcript.runtime).transcript_reader
    if not reader_class:
        return Batch()
    bookmark = Bookmark(transcript.offset, transcript.seal, transcript.memory)
    try:
        stretch = files.read_on(Path(transcript.path), reader_class, bookmark)
    except (OSError, Problem):
        return Batch()
    has_other_files = watch_subagents(transcript, stretch)
    if (stretch.bookmark.offset, stretch.bookmark.seal) == (bookmark.offset, bookmark.seal):
        return Batch(has_other_files=has_other_files)

    agent = transcript.agent
    prepared = storing.prepare(stretch.batch)
    with transaction.atomic():  # the bookmark moves together with what was read
        storing.lock_entries_of(agent)
        if not move_bookmark(transcript, stretch):  # another reader was quicker
            return Batch(has_news=True, has_more=True, has_other_files=True)
        if stretch.from_the_start:
            importing.hand_over(transcript.runtime, transcript.conversation, agent)
            recording.from_import(agent, transcript.conversation)
        entries = storing.store(transcript, prepared, storing.live_timeline)
        recording.from_entries(agent, entries)
    has_news = bool(prepared.batch.entries or prepared.batch.replies)
    return Batch(entries, has_news, stretch.has_more, has_other_files)


def move_bookmark(transcript: Transcript, stretch: Stretch) -> bool:
    memory = stretch.reader.memory
    skipped_before = 0 if stretch.from_the_start else transcript.skipped
    is_watch_ending = naming.needs_a_longer_watch(transcript)
    return transcript.change(
        {"agent": transcript.agent_id, "offset": transcript.offset, "seal": transcript.seal},
        offset=stretch.bookmark.offset,
        seal=stretch.bookmark.seal,
        memory=stretch.bookmark.memory,
        skipped=skipped_before + stretch.batch.skipped,
        conversation=memory.conversation or transcript.conversation,
        subagent=memory.subagent,
        folder=memory.folder,
        watched_until=naming.end_of_watch() if is_watch_ending else transcript.watched_until,
    )


def watch_subagents(parent: Transcript, stretch: Stretch) -> bool:
    """True if it has found a file that was not watched."""
    reader = stretch.reader
    found = False
    family = parent.agent.transcripts.filter(conversation=parent.conversation, imported=False)
    started = set(reader.memory.started)
    if started:  # a file with no subagents asks nothing of its family, which may be hundreds
        started -= set(family.filter(subagent__in=started).values_list("subagent", flat=True))
    with suppress(OSError, Problem):
        paths = reader.subagent_files(started)
        children = family.filter(path__in=list(map(str, paths))).defer("memory") if paths else []
        known = {each.path: each for each in children}
        for path in paths:
            child = known.get(str(path))
            if not child:
                child = naming.file_of(parent.agent, str(path), parent.conversation)
                found |= child.agent_id == parent.agent_id and child.offset == 0
            elif not child.watched_until and reader.store.has_grown(path, child.offset):
                found |= child.change(watched_until=naming.end_of_watch())
    return found
