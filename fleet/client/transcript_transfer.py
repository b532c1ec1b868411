"""Bringing in a runtime's folder of transcripts, and writing ours out."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec

from fleet.client import progress, transfer
from fleet.client.http import Api, Json
from fleet.client.transcript_files import UNRECOGNISED, Source, sources_in, transcript_like
from fleet.errors import Problem
from fleet.terminal.transcripts import files, masking
from fleet.terminal.transcripts.entries import Batch
from fleet.terminal.transcripts.values import as_name

# Requests begin small, so that the server has work at once. Later ones share the cost of a commit.
FIRST_REQUEST_BYTES = 256 * 1024
REQUEST_BYTES = 2 * 1024 * 1024
MOST_REQUEST_BYTES = 4 * 1024 * 1024
UNDER_WAY = 2  # the server masks one while its database stores the other
PART_BYTES = 1536 * 1024
OTHER_ARCHIVES = (".git", ".thrum")  # a repository may have transcripts as its tests' samples


class Part(NamedTuple):
    file: Path
    conversation: str
    keys: set[str]  # of its conversation, entries and replies
    body: bytes  # JSON


def import_all(api: Api, path: Path, agent: str, dry_run: bool) -> Json:
    """A folder may hold transcripts, snapshots or both."""
    with progress.working("Importing transcripts") as work:
        transcripts = Import(path, work)
        has_some = transcripts.failed or (path.is_dir() and transcripts.passed_over)
        found = None
        if transcripts.sources or (has_some and path.exists()):
            found = transcripts.run(api, agent, dry_run)
    if found is None:
        return transfer.import_files(api, path, agent, dry_run)
    if path.is_dir() and any(transfer.discover(path)):
        for name, value in transfer.import_files(api, path, agent, dry_run).items():
            found[name] += value
    return found


def candidates(path: Path) -> set[Path]:
    is_other_archive = any((path / name).exists() for name in OTHER_ARCHIVES)
    return set() if is_other_archive else transcript_like(path)


class Import:
    """Reads the next files while the server stores the last."""

    def __init__(self, path: Path, work: progress.Work) -> None:
        self.work = work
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
        self.work.total = sum(source.size for source in self.sources)

        def post(parts: list[Part]) -> None:
            content = b'{"parts": [%b]}' % b",".join(part.body for part in parts)
            answer = api.post("/transcripts/imports", content, agent=agent, dry_run=dry_run)
            for part, outcome in zip(parts, answer["items"], strict=True):
                if outcome["refused"]:
                    self.failed[part.file] = outcome["refused"]
                elif outcome["new"]:
                    self.added.add(part.file)
                    self.agents.add(outcome["agent"])

        with ThreadPoolExecutor(UNDER_WAY) as sender:
            under_way: dict[Future[None], set[str]] = {}
            for parts in in_requests(self.parts()):
                keys = set().union(*(part.keys for part in parts))
                for request, its_keys in list(under_way.items()):
                    # What two requests share belongs to the first, so that one must end first.
                    if len(under_way) == UNDER_WAY or not keys.isdisjoint(its_keys):
                        request.result()
                        del under_way[request]
                under_way[sender.submit(post, parts)] = keys
            for request in under_way:
                request.result()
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
        done = 0
        for source in self.sources:
            try:
                for stretch in files.read_whole(source.path, source.reader_class):
                    self.skipped += stretch.batch.skipped
                    yield from parts_of(source, stretch)
                    self.work.done = done + min(stretch.bookmark.offset, source.size)
            except (OSError, Problem) as error:
                self.failed[source.path] = str(error)
            done += source.size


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
    keys = {heading["conversation"], *batch.entries, *batch.replies}
    for body in small_enough(heading, batch):
        yield Part(source.path, heading["conversation"], keys, body)


def small_enough(heading: Json, batch: Batch) -> Iterator[bytes]:
    body = msgspec.json.encode(heading | {"batch": batch})
    if len(body) <= PART_BYTES or len(batch.entries) < 2:
        yield body
        return
    entries = list(batch.entries.items())
    middle = len(entries) // 2
    yield from small_enough(heading, Batch(dict(entries[:middle])))
    yield from small_enough(heading, replace(batch, entries=dict(entries[middle:])))


def in_requests(parts: Iterable[Part]) -> Iterator[list[Part]]:
    """They end between conversations where they can, so that the next need not wait."""
    request: list[Part] = []
    size, enough = 0, FIRST_REQUEST_BYTES
    for part in parts:
        is_full = size + len(part.body) > MOST_REQUEST_BYTES
        if request and (
            is_full or (size >= enough and part.conversation != request[-1].conversation)
        ):
            yield request
            request, size, enough = [], 0, min(2 * enough, REQUEST_BYTES)
        request.append(part)
        size += len(part.body)
    if request:
        yield request


def export_transcripts(api: Api, folder: Path, agent: str) -> int:
    """One file for each agent, written anew, so that what was purged since is gone from it."""
    names = [name for name in api.get("/transcripts/agents")["items"] if agent in ("", name)]
    with progress.each("Exporting transcripts", names) as agents:
        return sum(export_agent(api, folder / f"{name}.jsonl", name) for name in agents)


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
