"""Reading agents' files as they grow. Only a host's worker may, and never in a transaction."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import OperationalError, transaction
from django.db.models import Q, QuerySet

from fleet import clock
from fleet.errors import Problem
from fleet.models import Agent
from fleet.terminal import runtimes
from fleet.terminal.transcripts import files
from fleet.terminal.transcripts.files import Bookmark, Stretch
from fleet.terminal.transcripts.stores import FileStore, Glance
from handoffs.models import Entry, Transcript
from handoffs.transcripts import importing, naming, storing

logger = logging.getLogger(__name__)
listeners: list[Callable[[Agent], None]] = []  # each is told when an agent has new entries
takers: list[Callable[[Agent, list[Entry]], None]] = []

ROUND_SECONDS = 0.5
BREATH_SECONDS = 0.05  # between the batches of a long file, which leaves the database to sends


class Look(NamedTuple):
    """What shows, without opening a file, that there may be more to read."""

    watched_until: datetime | None
    file: Glance


def catch_up(agent: Agent) -> None:
    """Read the agent's files to their ends, now. Safe beside the follower and other workers."""
    current = naming.current_file(agent)
    wanted = Q(watched_until__isnull=False) | Q(pk=current.pk if current else None)
    finished: set[int] = set()
    unfinished = followed().filter(wanted, agent=agent)
    while transcript := unfinished.exclude(pk__in=finished).first():  # subagents join meanwhile
        if not read_batch(transcript):
            finished.add(transcript.pk)


def followed() -> QuerySet[Transcript]:
    """A parent comes before its subagents, whose files may repeat its lines."""
    here = Transcript.objects.filter(host=settings.FLEET_HOST, imported=False)
    return here.select_related("agent").order_by("pk")


class Follower:
    """Takes one batch of each changed file in turn, so that a long file holds up no other."""

    def __init__(self) -> None:
        self.read_at: dict[int, Look] = {}  # how each file looked when it was read to its end

    def follow(self) -> None:
        while self.take_round():
            time.sleep(BREATH_SECONDS)

    def take_round(self) -> bool:
        """True if a file has more."""
        watched = followed().filter(watched_until__isnull=False).order_by()
        rows = sorted(watched.values_list("pk", "runtime", "path", "watched_until"))
        now = clock.now()
        read_before = self.read_at
        self.read_at = {}
        for pk, runtime, path, until in rows:
            look = Look(until, store_of(runtime).glance_at(path))
            if look == read_before.get(pk) or not self.read(pk):
                self.read_at[pk] = look
                if until and until < now:
                    watched.filter(pk=pk, watched_until=until).update(watched_until=None)
        return len(self.read_at) < len(rows)

    def read(self, pk: int) -> bool:
        """A fault in one file must not stop the others. It is tried again when it changes."""
        try:
            return read_batch(followed().get(pk=pk))
        except OperationalError:
            raise  # the next round tries again
        except Exception:
            logger.exception("Reading transcript %s failed", pk)
            return False


@cache
def store_of(runtime: str) -> FileStore:
    reader_class = runtimes.get(runtime).transcript_reader
    return reader_class.store if reader_class else FileStore()


def read_batch(transcript: Transcript) -> bool:
    """True if there may be more. A file that is missing, or is no transcript, has nothing."""
    reader_class = runtimes.get(transcript.runtime).transcript_reader
    if not reader_class:
        return False
    bookmark = Bookmark(transcript.offset, transcript.seal, transcript.memory)
    try:
        stretch = files.read_on(Path(transcript.path), reader_class, bookmark)
    except (OSError, Problem):
        return False
    watch_subagents(transcript, stretch)
    if (stretch.bookmark.offset, stretch.bookmark.seal) == (bookmark.offset, bookmark.seal):
        return False
    was_first = keep(transcript, stretch)
    return stretch.has_more or not was_first


def keep(transcript: Transcript, stretch: Stretch) -> bool:
    """The bookmark moves together with what was read. False if another reader was quicker."""
    agent = transcript.agent
    prepared = storing.prepare(stretch.batch)
    with transaction.atomic():
        storing.lock_entries_of(agent)
        if not move_bookmark(transcript, stretch):
            return False
        if stretch.from_the_start:
            importing.hand_over(transcript.runtime, transcript.conversation, agent)
        stored = storing.store(transcript, prepared, storing.live_timeline)
    for take_in in takers:
        take_in(agent, stored)
    if prepared.batch.entries or prepared.batch.replies:
        for listener in listeners:
            listener(agent)
    return True


def move_bookmark(transcript: Transcript, stretch: Stretch) -> bool:
    memory = stretch.reader.memory
    skipped_before = 0 if stretch.from_the_start else transcript.skipped
    return transcript.change(
        {"agent": transcript.agent_id, "offset": transcript.offset, "seal": transcript.seal},
        offset=stretch.bookmark.offset,
        seal=stretch.bookmark.seal,
        memory=stretch.bookmark.memory,
        skipped=skipped_before + stretch.batch.skipped,
        conversation=memory.conversation or transcript.conversation,
        subagent=memory.subagent,
        folder=memory.folder,
        watched_until=naming.end_of_watch(),
    )


def watch_subagents(parent: Transcript, stretch: Stretch) -> None:
    family = parent.agent.transcripts.filter(conversation=parent.conversation, imported=False)
    known = {each.path: each for each in family.defer("memory")}
    started = set(stretch.reader.memory.started) - {each.subagent for each in known.values()}
    with suppress(OSError, Problem):
        for path in stretch.reader.subagent_files(started):
            child = known.get(str(path))
            if not child:
                naming.file_of(parent.agent, str(path), parent.conversation)
            elif not child.watched_until and stretch.reader.store.has_grown(path, child.offset):
                child.change(watched_until=naming.end_of_watch())
