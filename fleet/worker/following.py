"""Keeping up with one agent's transcripts, and keeping its fallback briefing current."""

import logging
import math
import time

from django.db import OperationalError

from fleet import clock, dispatch
from fleet.presence import here
from fleet.service.state import AgentState
from fleet.terminal.transcripts.stores import FileStore, Glance
from handoffs.board import episodes
from handoffs.briefing.fallback import Fallback
from handoffs.cycle import autopilot, early_snapshot, readings, unreported
from handoffs.models import Entry, Transcript
from handoffs.transcripts import following
from handoffs.transcripts.following import Batch

logger = logging.getLogger(__name__)
BUSY_SECONDS = 1.5  # between readings while a turn goes on, so that each has more to store
STOP_SHOWS_WITHIN = 10  # seconds


class Follower:
    def __init__(self, state: AgentState) -> None:
        self.state = state
        self.fallback: Fallback | None = None
        self.glances: dict[tuple[FileStore, str], Glance] = {}  # of files that are read to the end
        self.offsets: dict[int, int] = {}  # by transcript: up to where `fallback` has seen it
        self.has_more = False
        self.rests_until = 0.0  # by `time.monotonic`, as are the next two
        self.watch_ends = math.inf
        self.trouble_read_at = -math.inf

    def is_due(self) -> bool:
        """It makes no query, and is called from outside the owner's thread."""
        now, state = time.monotonic(), self.state
        if now < self.rests_until:
            return False
        has_changed = state.has_changed_briefing or state.has_changed_task
        if self.has_more or has_changed or state.has_other_transcripts:
            return True
        has_grown = (store.glance_at(path) != seen for (store, path), seen in self.glances.items())
        return now > self.watch_ends or any(has_grown)

    def hurry(self) -> None:
        """A turn has begun or ended, which the fallback must know within a second."""
        self.has_more, self.rests_until = True, 0

    def may_hide_a_stop(self) -> bool:
        """A transcript has just told of trouble, whose hook may have been lost on a full disk."""
        return time.monotonic() - self.trouble_read_at < STOP_SHOWS_WITHIN

    def follow(self) -> None:
        """One batch of each file that has changed, so that a long one holds up nothing else."""
        state = self.state
        self.has_more = True  # in case this fails
        if not state.refresh(here.worker, take_lease=False):  # then that worker follows it
            self.glances, self.watch_ends = {}, math.inf
            self.has_more = state.has_changed_briefing = state.has_other_transcripts = False
            state.has_changed_task = False
            return
        has_more = self.read_changed_files()
        agent = state.agent
        if not self.fallback or state.has_changed_briefing:
            self.fallback = self.fallback or Fallback(agent.name)
            self.fallback.invalidate()
            state.has_changed_briefing = False
        if state.has_changed_task:
            self.fallback.note_changed_task()
            state.has_changed_task = False
        if agent.has_live_pane:
            self.fallback.write(agent)
        is_busy = state.turn is not None and state.turn.is_open and not has_more
        self.has_more, self.rests_until = has_more, time.monotonic() + BUSY_SECONDS * is_busy

    def catch_up(self) -> None:
        """Read to the end, as before a context ends."""
        while self.read_changed_files():
            pass

    def read_changed_files(self) -> bool:
        """True if one has more."""
        state = self.state
        state.has_other_transcripts = False
        transcripts, read_before = state.transcripts, self.glances
        files = [(following.store_of(each.runtime), each.path) for each in transcripts]
        glances, batches = {}, []
        for transcript, file in zip(transcripts, files, strict=True):
            glance = file[0].glance_at(transcript.path)
            batch = self.read(transcript) if glance != read_before.get(file) else Batch()
            batches.append(batch)
            if not batch.has_more and following.is_still_watched(transcript):
                glances[file] = glance
        self.glances = glances
        ends = [each.watched_until for each in transcripts if each.watched_until]
        left = (min(ends) - clock.now()).total_seconds() if ends else math.inf
        self.watch_ends = time.monotonic() + left
        if any(batch.has_other_files for batch in batches):
            state.forget("transcripts")
        if any(batch.has_news for batch in batches):
            self.take_in([entry for batch in batches for entry in batch.entries])
        return any(batch.has_more or batch.has_other_files for batch in batches)

    def read(self, transcript: Transcript) -> Batch:
        """A fault in one file must not stop the others. It is tried again when it changes."""
        if self.offsets.get(transcript.pk, 0) != transcript.offset:  # someone else has read on
            self.fallback = None
        transcript.agent = self.state.agent
        try:
            batch = following.read_batch(transcript)
        except OperationalError:
            raise
        except Exception:
            logger.exception("Reading transcript %s failed", transcript.pk)
            self.state.forget("transcripts")
            return Batch()
        self.offsets[transcript.pk] = transcript.offset
        if self.fallback:
            self.fallback.take_in(list(batch.entries))
        return batch

    def take_in(self, entries: list[Entry]) -> None:
        """What the new entries say that no hook has."""
        state = self.state
        episodes.note_unheard_prompt(state.agent, entries)
        if any(entry.trouble for entry in entries):
            self.trouble_read_at = time.monotonic()
            dispatch.nudge(state.agent)
        if state.early_snapshot:
            early_snapshot.collect_message(state.agent, state.early_snapshot, entries)
        if unreported.note_compactions(state.agent):
            state.forget()
        agent = state.agent
        if agent.has_live_pane and not readings.is_from_this_process(state.reading, agent):
            readings.record_from_transcript(agent)
            autopilot.start_if_full(agent, state.autopilot)
