"""Keeping up with one agent's transcripts, and keeping its fallback briefing current."""

import logging
import time
from typing import NamedTuple

from django.db import OperationalError

from fleet import clock, dispatch
from fleet.service.state import AgentState
from fleet.terminal.transcripts.stores import FileStore, Glance
from fleet.worker.presence import here
from handoffs import attention
from handoffs.cycle import autopilot, readings
from handoffs.models import Entry, Transcript
from handoffs.transcripts import following
from handoffs.worker import standby, unreported

logger = logging.getLogger(__name__)
BUSY_SECONDS = 2  # between readings while a turn goes on, so that each has more to store
STOP_SHOWS_WITHIN = 10  # seconds


class ReadFile(NamedTuple):
    """How a file looked when it had been read to its end."""

    store: FileStore
    path: str
    glance: Glance


class Follower:
    def __init__(self, state: AgentState) -> None:
        self.state = state
        self.files: dict[int, ReadFile] = {}  # by transcript
        self.has_more = False
        self.rests_until = 0.0  # by `time.monotonic`, as are the next two
        self.watch_ends = float("inf")
        self.trouble_read_at = float("-inf")

    def is_due(self) -> bool:
        """It makes no query, and is called from outside the owner's thread."""
        now = time.monotonic()
        if now < self.rests_until:
            return False
        if self.has_more or now > self.watch_ends:
            return True
        return any(file.store.glance_at(file.path) != file.glance for file in self.files.values())

    def may_hide_a_stop(self) -> bool:
        """A transcript has just told of trouble, whose hook may have been lost on a full disk."""
        return time.monotonic() - self.trouble_read_at < STOP_SHOWS_WITHIN

    def follow(self) -> None:
        """One batch of each file that has changed, so that a long one holds up nothing else."""
        state = self.state
        self.has_more = True  # in case this fails
        if not state.refresh(here.worker, take_lease=False):
            self.files, self.has_more = {}, False
            return
        self.has_more = self.read_changed_files()
        is_busy = state.turn is not None and state.turn.is_open and not self.has_more
        self.rests_until = time.monotonic() + (BUSY_SECONDS - 0.5 if is_busy else 0)
        if state.agent.has_live_pane:
            state.has_changed_briefing = False
            standby.renew(state.agent)

    def catch_up(self) -> None:
        """Read to the end, as before a context ends."""
        while self.read_changed_files():
            pass

    def read_changed_files(self) -> bool:
        """True if one has more."""
        state = self.state
        state.has_other_transcripts = False
        transcripts = state.transcripts
        read: dict[int, ReadFile] = {}
        entries: list[Entry] = []
        has_news = False
        for transcript in transcripts:
            store = following.store_of(transcript.runtime)
            file = ReadFile(store, transcript.path, store.glance_at(transcript.path))
            batch = (
                following.Batch()
                if file == self.files.get(transcript.pk)
                else self.read(transcript)
            )
            entries += batch.entries
            has_news |= batch.has_news
            if batch.has_other_files:
                state.forget("transcripts")
            if not batch.has_more:
                read[transcript.pk] = file
        watched = following.still_watched(transcripts)
        self.files = {each.pk: read[each.pk] for each in watched if each.pk in read}
        ends = [
            (each.watched_until - clock.now()).total_seconds()
            for each in watched
            if each.watched_until
        ]
        self.watch_ends = time.monotonic() + min(ends, default=float("inf"))
        if has_news:
            self.take_in(entries)
        return len(read) < len(transcripts) or state.has_other_transcripts

    def read(self, transcript: Transcript) -> following.Batch:
        """A fault in one file must not stop the others. It is tried again when it changes."""
        transcript.agent = self.state.agent
        try:
            return following.read_batch(transcript)
        except OperationalError:
            raise
        except Exception:
            logger.exception("Reading transcript %s failed", transcript.pk)
            vars(self.state).pop("transcripts", None)
            return following.Batch()

    def take_in(self, entries: list[Entry]) -> None:
        """What the new entries say that no hook has."""
        state = self.state
        attention.note_unheard_prompt(state.agent, entries)
        if any(entry.trouble for entry in entries):
            self.trouble_read_at = time.monotonic()
            dispatch.nudge(state.agent)
        if unreported.note_compactions(state.agent):
            state.forget()
        agent = state.agent
        if agent.has_live_pane and not readings.is_from_this_process(state.reading, agent):
            readings.record_from_transcript(agent)
            autopilot.start_if_full(agent, state.autopilot)
