"""Feeding a reader from a file that may be huge, damaged, replaced or still being written."""

import hashlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from fleet.errors import Problem
from fleet.terminal.payloads import Json
from fleet.terminal.transcripts.entries import Batch
from fleet.terminal.transcripts.reader import Reader
from fleet.terminal.transcripts.values import parsed

BATCH_BYTES = 1024 * 1024
LONGEST_LINE = 32 * 1024 * 1024  # a longer one counts as damaged
OPENING_LINES = 20  # within which a transcript shows whose it is
SEAL_BYTES = 1024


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


class Line(NamedTuple):
    record: Json | None  # None if it is damaged
    end: int


def read_on(path: Path, reader_class: type[Reader], bookmark: Bookmark) -> Stretch:
    """The next batch. A file that is no longer the one at the bookmark is read from its start."""
    with open_regular(path) as file:
        if seal_at(file, bookmark.offset) != bookmark.seal:
            bookmark = Bookmark()
        from_the_start = bookmark.offset == 0
        if from_the_start and not is_recognised(file, reader_class):
            raise not_a_transcript(path)
        reader = reader_class(path, bookmark.memory)
        offset, has_more = feed(reader, file, bookmark.offset)
        bookmark = Bookmark(offset, seal_at(file, offset), reader.stored())
    return Stretch(reader.batch, bookmark, reader, from_the_start, has_more)


def read_whole(path: Path, reader_class: type[Reader]) -> Iterator[Stretch]:
    stretch = read_on(path, reader_class, Bookmark())
    yield stretch
    while stretch.has_more:
        stretch = read_on(path, reader_class, stretch.bookmark)
        yield stretch


def is_read_by(path: Path, reader_class: type[Reader]) -> bool:
    with open_regular(path) as file:
        return is_recognised(file, reader_class)


def read_opening(path: Path, reader_class: type[Reader]) -> Reader:
    """A reader that has got far enough to know whose conversation this is, and when it began."""
    reader = reader_class(path)
    with open_regular(path) as file:
        for line in islice(lines_from(file, 0), OPENING_LINES):
            reader.read(line.record or {})
            if reader.memory.conversation:
                break
    return reader


def not_a_transcript(path: Path) -> Problem:
    detail = f"{path} is not a transcript of a runtime that we can read, or is still empty."
    return Problem("not-a-transcript", detail)


def open_regular(path: Path) -> BinaryIO:
    """Opening a pipe would wait for ever, and a device has no end."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise not_a_transcript(path)
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


def is_recognised(file: BinaryIO, reader_class: type[Reader]) -> bool:
    opening = islice(lines_from(file, 0), OPENING_LINES)
    return any(line.record and reader_class.recognises(line.record) for line in opening)


def feed(reader: Reader, file: BinaryIO, start: int) -> tuple[int, bool]:
    """Returns the offset to go on from, and whether the batch ended before the file did."""
    offset = start
    for line in lines_from(file, start):
        if line.record is None:
            reader.batch.skipped += 1
        else:
            reader.read(line.record)
        if reader.is_undecided:
            continue
        offset = line.end
        if offset - start >= BATCH_BYTES or reader.batch.rewinds:
            return offset, True
    return offset, False


def lines_from(file: BinaryIO, offset: int) -> Iterator[Line]:
    """A last line that is not whole yet is left for the next time."""
    file.seek(offset)
    # A `.json` file is one record, however many lines it is spread over.
    next_line = file.read if str(file.name).endswith(".json") else file.readline
    while content := next_line(LONGEST_LINE):
        if content.isspace():
            continue
        if len(content) == LONGEST_LINE:
            record = None
            while content and not content.endswith(b"\n"):
                content = next_line(BATCH_BYTES)
        else:
            record = parsed(content.decode(errors="replace").removeprefix("\ufeff"))
        if record is not None or content.endswith(b"\n"):
            yield Line(record, file.tell())


def seal_at(file: BinaryIO, offset: int) -> str:
    if offset == 0:
        return ""
    length = min(offset, SEAL_BYTES)
    first = os.pread(file.fileno(), length, 0)
    last = os.pread(file.fileno(), length, offset - length)
    return hashlib.blake2b(first + last, digest_size=16).hexdigest()
