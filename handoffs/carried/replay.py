"""What would have been carried at each compaction of a past conversation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from fleet.terminal.transcripts import masking
from fleet.terminal.transcripts.entries import Batch, Edit, Kind, ReadEntry, Rewind
from handoffs.carried.account import Account
from handoffs.carried.standing import Standing
from handoffs.carried.trail import SEARCHED, Trail
from handoffs.carried.words import Said, dropped, is_said, said_in
from handoffs.formats.parts import joined

SECRET_LENGTH = 4_000


@dataclass
class End:
    """A compaction."""

    key: str  # the same in each copy of the conversation
    entries: int  # that stood before it
    at: datetime
    summary: str  # the runtime's own, if the file has it
    briefing: str
    words: list[Said]  # all that was said before it, without bare acknowledgements
    dropped: list[Said]  # by the summary
    missing: list[Said]  # not whole in the briefing


class Replay:
    """One conversation. A later line may edit or take back an earlier one, so all are read first."""

    def __init__(self) -> None:
        self.entries: dict[str, ReadEntry] = {}
        self.standing: list[str] = []  # the keys of those that were not taken back
        self.before: dict[str, list[str]] = {}  # those that stood at each compaction, by its key

    def take_in(self, batch: Batch) -> None:
        for key, entry in batch.entries.items():
            if key not in self.entries:
                if entry.kind == Kind.COMPACTION and not entry.subagent:
                    self.before[key] = list(self.standing)
                self.standing.append(key)
            self.entries[key] = needed_of(entry)
        for key, text in batch.new_texts.items():
            if key in self.entries:
                self.entries[key] = needed_of(replace(self.entries[key], text=text))
        for rewind in batch.rewinds:
            self.take_back(rewind)

    def take_back(self, rewind: Rewind) -> None:
        if rewind.key in self.standing:
            first = self.standing.index(rewind.key)
            later = self.standing[first + 1 :]
            self.standing[first:] = [key for key in later if self.entries[key].at > rewind.until]

    def ends(self, folder: str) -> Iterator[End]:
        trail = Trail(folder)
        words: list[Said] = []
        folded: list[str] = []
        for key, keys in self.before.items():
            if keys[: len(folded)] != folded:
                trail, words, folded = Trail(folder), [], []
            for each in keys[len(folded) :]:
                entry = masking.fit_to_keep(self.entries[each])
                if is_said(entry):
                    words.append(replace(said_in(entry, trail.question), number=len(words) + 1))
                trail.take_in(entry)
            folded = keys
            compaction = masking.fit_to_keep(self.entries[key])
            account = Account(words, trail, is_rescue=True)
            briefing = joined(Standing.of(trail).text, account.text())
            yield End(
                key,
                len(keys),
                compaction.at,
                compaction.text,
                briefing,
                [said for said in words if not said.is_acknowledgement],
                dropped(words, compaction.text),
                dropped(words, briefing),
            )


def needed_of(entry: ReadEntry) -> ReadEntry:
    """A trail reads only the start of a tool's text, and masking the rest would take most of the time.

    Some more is kept, so that a secret which begins in that start is still whole.
    """
    if entry.kind in (Kind.TOOL, Kind.RESULT, Kind.NOTICE):
        entry.text = "" if entry.edits else entry.text[: SEARCHED + SECRET_LENGTH]
        entry.edits = [Edit(edit.path) for edit in entry.edits]
    return entry
