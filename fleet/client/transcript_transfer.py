"""Bringing in a runtime's folder of transcripts, and writing ours out."""

import json
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from rich.console import Console
from rich.progress import Progress

from fleet.client import transfer
from fleet.client.http import Api, Json
from fleet.client.transcript_files import UNRECOGNISED, Source, sources_in, transcript_like
from fleet.errors import Problem
from fleet.terminal.transcripts import files, masking
from fleet.terminal.transcripts.entries import Batch
from fleet.terminal.transcripts.values import as_name

REQUEST_BYTES = 1024 * 1024  # with one more part, still well within what a server takes
PART_BYTES = 1536 * 1024
OTHER_ARCHIVES = (".git", ".thrum")  # a repository may have transcripts as its tests' samples


class Part(NamedTuple):
    file: Path
    body: bytes  # JSON


def import_all(api: Api, path: Path, agent: str, dry_run: bool) -> Json:
    """A folder may hold transcripts, snapshots or both."""
    transcripts = Import(path)
    is_about_transcripts = transcripts.failed or (path.is_dir() and transcripts.passed_over)
    if not transcripts.sources and not (is_about_transcripts and path.exists()):
        return transfer.import_files(api, path, agent, dry_run)
    found = transcripts.run(api, agent, dry_run)
    if path.is_dir() and any(transfer.discover(path)):
        for name, value in transfer.import_files(api, path, agent, dry_run).items():
            found[name] += value
    return found


def candidates(path: Path) -> set[Path]:
    is_other_archive = any((path / name).exists() for name in OTHER_ARCHIVES)
    return set() if is_other_archive else transcript_like(path)


class Import:
    """Reads the next files while the server stores the last."""

    def __init__(self, path: Path) -> None:
        self.added: set[Path] = set()
        self.failed: dict[Path, str] = {}
        self.passed_over: list[Path] = []
        self.agents: set[str] = set()
        self.skipped = 0  # damaged lines
        self.sources: list[Source] = []
        for file in sorted(candidates(path)):
            try:
                found = sources_in(file)
            except (OSError, Problem) as error:
                self.failed[file] = str(error)
                continue
            self.sources += found
            if not found:
                self.passed_over.append(file)
        # A subagent or a fork may repeat lines, which belong to whoever said them first.
        self.sources.sort(key=lambda each: (each.is_subagent, each.began, each.path))

    def run(self, api: Api, agent: str, dry_run: bool) -> Json:
        def post(parts: list[Part]) -> None:
            content = b'{"parts": [%b]}' % b",".join(part.body for part in parts)
            answer = api.post("/transcripts/imports", content, agent=agent, dry_run=dry_run)
            for part, outcome in zip(parts, answer["items"], strict=True):
                if outcome["refused"]:
                    self.failed[part.file] = outcome["refused"]
                elif outcome["new"]:
                    self.added.add(part.file)
                    self.agents.add(outcome["agent"])

        with ThreadPoolExecutor(1) as sender:
            under_way: Future[None] = sender.submit(lambda: None)
            for parts in in_requests(self.parts()):
                under_way.result()
                under_way = sender.submit(post, parts)
            under_way.result()
        whole = {source.path for source in self.sources} - set(self.failed)
        return {
            "added": len(whole & self.added),
            "known": len(whole - self.added),
            "failed": [{"file": str(file), "detail": why} for file, why in self.failed.items()],
            "passed_over": [{"file": str(f), "reason": UNRECOGNISED} for f in self.passed_over],
            "agents": sorted(self.agents),
            "skipped": self.skipped,
        }

    def parts(self) -> Iterator[Part]:
        with Progress(console=Console(stderr=True), disable=not sys.stderr.isatty()) as bar:
            task = bar.add_task("Importing", total=sum(source.size for source in self.sources))
            done = 0
            for source in self.sources:
                try:
                    for stretch in files.read_whole(source.path, source.reader_class):
                        self.skipped += stretch.batch.skipped
                        yield from parts_of(source, stretch)
                        bar.update(task, completed=done + min(stretch.bookmark.offset, source.size))
                except (OSError, Problem) as error:
                    self.failed[source.path] = str(error)
                done += source.size
            bar.update(task, completed=done)


def parts_of(source: Source, stretch: files.Stretch) -> Iterator[Part]:
    memory = stretch.reader.memory
    heading = {
        "runtime": source.runtime,
        "conversation": memory.conversation or as_name(source.path.stem),
        "subagent": memory.subagent if source.is_subagent else "",
        "folder": memory.folder,
        "project": as_name(PurePosixPath(memory.folder).name) or source.runtime,
    }
    batch = stretch.batch
    if not (batch.entries or batch.replies or batch.new_texts or batch.rewinds):
        return
    batch.entries = {key: masking.short_enough(entry) for key, entry in batch.entries.items()}
    batch.new_texts = {key: masking.fit_words(text) for key, text in batch.new_texts.items()}
    for body in small_enough(heading, batch):
        yield Part(source.path, body)


def small_enough(heading: Json, batch: Batch) -> Iterator[bytes]:
    body = json.dumps(heading | {"batch": batch}, default=as_json, ensure_ascii=False).encode()
    entries = list(batch.entries.items())
    if len(body) <= PART_BYTES or len(entries) < 2:
        yield body
        return
    middle = len(entries) // 2
    yield from small_enough(heading, Batch(dict(entries[:middle])))
    yield from small_enough(heading, replace(batch, entries=dict(entries[middle:])))


def as_json(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else vars(value)


def in_requests(parts: Iterable[Part]) -> Iterator[list[Part]]:
    request: list[Part] = []
    size = 0
    for part in parts:
        request.append(part)
        size += len(part.body)
        if size >= REQUEST_BYTES:
            yield request
            request = []
            size = 0
    if request:
        yield request


def export_transcripts(api: Api, folder: Path, agent: str) -> int:
    """One file for each agent, written anew, so that what was purged since is gone from it."""
    names = [name for name in api.get("/transcripts/agents")["items"] if agent in ("", name)]
    return sum(export_agent(api, folder / f"{name}.jsonl", name) for name in names)


def export_agent(api: Api, target: Path, name: str) -> int:
    page = api.get(f"/agents/{name}/transcript", limit=500)
    if not page["items"]:
        target.unlink(missing_ok=True)
        return 0
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    written = 0
    with tempfile.TemporaryDirectory(dir=target.parent) as working:
        draft = Path(working, target.name)
        draft.touch(mode=0o600)
        with draft.open("w") as file:
            while entries := page["items"]:
                file.writelines(json.dumps(entry) + "\n" for entry in entries)
                written += len(entries)
                page = api.get(f"/agents/{name}/transcript", limit=500, after=entries[-1]["id"])
        draft.replace(target)
    return written
