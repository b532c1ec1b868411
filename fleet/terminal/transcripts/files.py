"""Feeding a reader, a batch at a time, from a transcript that may have been replaced."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fleet.terminal.payloads import Json
from fleet.terminal.transcripts import compressed
from fleet.terminal.transcripts.entries import Batch
from fleet.terminal.transcripts.reader import Reader
from fleet.terminal.transcripts.stores import LONGEST_LINE, TranscriptLines, not_a_transcript

BATCH_BYTES = 1024 * 1024
OPENING_LINES = 20  # within which a transcript shows whose it is


@dataclass(frozen=True)
class Bookmark:
    """Where to go on reading."""

    offset: int = 0
    seal: str = ""  # of the bytes before the offset, to notice a file that was replaced
    memory: Json = field(default_factory=dict)


class Stretch(NamedTuple):
    batch: Batch
    bookmark: Bookmark
    reader: Reader
    from_the_start: bool
    has_more: bool


def read_on(path: Path, reader_class: type[Reader], bookmark: Bookmark) -> Stretch:
    """The next batch. A file that is no longer the one at the bookmark is read from its start."""
    with reader_class.store.open(path) as lines:
        if lines.seal_at(bookmark.offset) != bookmark.seal:
            bookmark = Bookmark()
        from_the_start = bookmark.offset == 0
        if from_the_start and not is_recognised(lines, reader_class):
            raise not_a_transcript(path)
        reader = reader_class(path, bookmark.memory)
        offset = bookmark.offset
        size = 0
        has_more = False
        for line in lines.starting_at(offset):
            size += line.size
            reader.line_start = offset
            if line.record is None:
                reader.batch.skipped += 1
            else:
                reader.read(line.record)
            if reader.is_undecided:
                continue
            offset = line.end
            if size >= BATCH_BYTES or reader.batch.rewinds:
                has_more = True
                break
        bookmark = Bookmark(offset, lines.seal_at(offset), reader.stored())
    return Stretch(reader.batch, bookmark, reader, from_the_start, has_more)


def read_whole(path: Path, reader_class: type[Reader]) -> Iterator[Stretch]:
    stretch = read_on(path, reader_class, Bookmark())
    yield stretch
    while stretch.has_more:
        stretch = read_on(path, reader_class, stretch.bookmark)
        yield stretch


def is_read_by(path: Path, reader_class: type[Reader]) -> bool:
    with reader_class.store.open(path) as lines:
        return is_recognised(lines, reader_class)


def may_hold_a_compaction(path: Path, reader_class: type[Reader]) -> bool:
    """Far cheaper than to parse the file."""
    marks = reader_class.compaction_marks
    if not marks:
        return True
    with open(compressed.plain(path), "rb") as file:
        while stretch := file.read(BATCH_BYTES) + file.readline(LONGEST_LINE):
            if any(mark in stretch for mark in marks):
                return True
    return False


def read_opening(path: Path, reader_class: type[Reader]) -> Reader:
    """A reader that has got far enough to know whose conversation this is, and when it began."""
    reader = reader_class(path)
    with reader_class.store.open(path) as lines:
        for line in islice(lines.starting_at(0), OPENING_LINES):
            reader.read(line.record or {})
            if reader.memory.conversation:
                break
    return reader


def is_recognised(lines: TranscriptLines, reader_class: type[Reader]) -> bool:
    opening = islice(lines.starting_at(0), OPENING_LINES)
    return any(line.record and reader_class.recognises(line.record) for line in opening)
