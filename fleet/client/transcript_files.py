"""Reading transcripts where they lie, with no server."""

import sqlite3
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from fleet.client.http import Json
from fleet.errors import Problem
from fleet.terminal import runtimes
from fleet.terminal.transcripts import files
from fleet.terminal.transcripts.entries import Batch, Tokens
from fleet.terminal.transcripts.masking import fit_as, fit_to_keep
from fleet.terminal.transcripts.reader import Reader
from fleet.terminal.transcripts.stores import not_a_transcript

UNRECOGNISED = "it is empty, or no transcript of a runtime that we know"


class Source(NamedTuple):
    path: Path
    runtime: str
    reader_class: type[Reader]
    size: int
    began: datetime
    is_subagent: bool


def transcript_like(path: Path) -> set[Path]:
    """The file itself, or those in a folder that are named as transcripts are."""
    if not path.is_dir():
        return {path}
    readers = filter(None, (runtime.transcript_reader for runtime in runtimes.every()))
    patterns = {pattern for reader in readers for pattern in reader.patterns}
    patterns.add("*.jsonl.*")  # packed in some way. It is read, or else named.
    return {file for pattern in patterns for file in path.rglob(pattern) if not file.is_dir()}


def sources_in(path: Path) -> list[Source]:
    """A file is one transcript, and a database may hold many."""
    for runtime in runtimes.every():
        reader_class = runtime.transcript_reader
        if not reader_class:
            continue
        sources = []
        for each in reader_class.store.transcripts_in(path):
            if files.is_read_by(each, reader_class):
                opening = files.read_opening(each, reader_class)
                is_subagent = bool(opening.memory.subagent)
                size = reader_class.store.size(each)
                sources.append(
                    Source(each, runtime.name, reader_class, size, opening.now, is_subagent)
                )
        if sources:
            return sources
    return []


def only_source_in(path: Path) -> Source:
    sources = sources_in(path)
    if not sources:
        path.stat()  # says so, if there is no such file
        raise not_a_transcript(path)
    conversations = [source for source in sources if not source.is_subagent] or sources
    if len(conversations) > 1:
        newest = max(conversations, key=lambda source: source.began)
        detail = f"{path} holds {len(conversations)} conversations. Name one, such as {newest.path}"
        raise Problem("not-a-transcript", detail)
    return conversations[0]


class Conversation:
    """A whole file. Any line may edit an earlier one, so entries wait in a temporary database."""

    def __init__(self, source: Source) -> None:
        self.skipped = 0
        self.replies: dict[str, Tokens] = {}
        self.database = sqlite3.connect("")
        self.database.execute("CREATE TABLE entries (key UNIQUE, kind, at, subagent, text)")
        paths = [source.path]
        for path in paths:  # subagents' files join the list
            if not files.is_read_by(path, source.reader_class):
                continue
            started: list[str] = []
            for stretch in files.read_whole(path, source.reader_class):
                started += [each.started for each in stretch.batch.entries.values() if each.started]
                self.add(stretch.batch)
            paths += [file for file in stretch.reader.subagent_files(started) if file not in paths]

    def add(self, batch: Batch) -> None:
        self.skipped += batch.skipped
        for key, reply in batch.replies.items():
            self.replies[key] = reply.tokens.largest(self.replies.get(key, Tokens()))
        self.database.executemany(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT (key) DO UPDATE SET text = excluded.text",
            (
                (key, entry.kind, entry.at.isoformat(), entry.subagent, fit_to_keep(entry).text)
                for key, entry in batch.entries.items()
            ),
        )
        for key, text in batch.new_texts.items():
            for (kind,) in self.database.execute("SELECT kind FROM entries WHERE key = ?", [key]):
                fit = fit_as(kind, text)
                self.database.execute("UPDATE entries SET text = ? WHERE key = ?", [fit, key])

    @property
    def tokens(self) -> Tokens:
        return sum(self.replies.values(), Tokens())

    def entries(self) -> Iterator[Json]:
        oldest_first = "SELECT kind, text, at, subagent FROM entries ORDER BY at, rowid"
        for kind, text, at, subagent in self.database.execute(oldest_first):
            at = at.replace("+00:00", "Z")
            yield {"kind": kind, "text": text, "at": at, "subagent": bool(subagent)}

    def close(self) -> None:
        self.database.close()
