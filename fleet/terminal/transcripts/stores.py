"""Where a transcript's lines lie. Most are in a file that may be huge, damaged or half written."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from fleet.errors import Problem
from fleet.terminal.payloads import Json
from fleet.terminal.transcripts import compressed
from fleet.terminal.transcripts.values import parsed

LONGEST_LINE = 32 * 1024 * 1024  # a longer one counts as damaged
SKIPPED_AT_ONCE = 1024 * 1024
SEAL_BYTES = 1024
BUFFER_BYTES = 64 * 1024

Glance = tuple[int, ...]  # while it stays the same, there is nothing new to read


class TranscriptLine(NamedTuple):
    record: Json | None  # None if it is damaged
    end: int  # the offset to go on from
    size: int  # in bytes


class TranscriptLines:
    """One open transcript."""

    def starting_at(self, offset: int) -> Iterator[TranscriptLine]:
        raise NotImplementedError

    def seal_at(self, offset: int) -> str:
        """It changes if what comes before the offset is replaced."""
        raise NotImplementedError


class FileLines(TranscriptLines):
    def __init__(self, file: BinaryIO) -> None:
        self.file = file

    def starting_at(self, offset: int) -> Iterator[TranscriptLine]:
        """A last line that is not whole yet is left for the next time."""
        file = self.file
        file.seek(offset)
        from msgspec.json import decode  # a hook that reads no transcript does not wait for it

        # A `.json` file is one record, however many lines it is spread over.
        next_line = file.read if str(file.name).endswith(".json") else file.readline
        while content := next_line(LONGEST_LINE):
            size = len(content)
            offset += size
            if content.isspace():
                continue
            if size == LONGEST_LINE:
                record = None
                while content and not content.endswith(b"\n"):
                    content = next_line(SKIPPED_AT_ONCE)
                    offset += len(content)
            else:
                try:
                    record = decode(content)
                except (ValueError, RecursionError):  # the slower parser forgives more
                    record = parsed(content.decode(errors="replace").removeprefix("\ufeff"))
                if not isinstance(record, dict):
                    record = None
            if record is not None or content.endswith(b"\n"):
                yield TranscriptLine(record, offset, size)

    def seal_at(self, offset: int) -> str:
        if offset == 0:
            return ""
        length = min(offset, SEAL_BYTES)
        first = os.pread(self.file.fileno(), length, 0)
        last = os.pread(self.file.fileno(), length, offset - length)
        return hashlib.blake2b(first + last, digest_size=16).hexdigest()


class FileStore:
    """Each transcript is a file of its own."""

    @contextmanager
    def open(self, path: Path) -> Iterator[TranscriptLines]:
        """Opening a pipe would wait for ever, and a device has no end."""
        if not stat.S_ISREG(path.stat().st_mode):
            raise not_a_transcript(path)
        with open(
            compressed.plain(path),
            "rb",
            BUFFER_BYTES,
            opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK),
        ) as file:
            yield FileLines(file)

    def transcripts_in(self, path: Path) -> list[Path]:
        return [path] if path.is_file() else []

    def glance_at(self, path: str) -> Glance:
        try:
            status = os.stat(path)  # noqa: PTH116 (making a Path would take longer than the call)
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def size(self, path: Path) -> int:
        return path.stat().st_size

    def has_grown(self, path: Path, offset: int) -> bool:
        return self.size(path) != offset


def not_a_transcript(path: Path) -> Problem:
    detail = f"{path} is not a transcript of a runtime that we can read, or is still empty."
    return Problem("not-a-transcript", detail)
