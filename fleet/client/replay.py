"""`fleet replay`: what past compactions lost, read from the runtimes' own files."""

import shlex
import statistics
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from fleet.client import progress
from fleet.client.http import Json
from fleet.client.output import local_time
from fleet.client.transcript_files import UNRECOGNISED, Source, sources_in, transcript_like
from fleet.errors import Problem
from fleet.terminal import runtimes
from fleet.terminal.transcripts import compressed, files
from fleet.terminal.transcripts.entries import Occasion
from fleet.terminal.transcripts.stores import not_a_transcript
from fleet.text import one_line
from handoffs.carried.replay import End, Replay
from handoffs.carried.words import Said
from handoffs.formats.parts import size

WORTH_SHARING = 5_000_000  # bytes, among several processes
EXAMPLES = 4
EXAMPLE_LENGTH = 150
MOST_NAMED = 3  # files that were passed over
RULING = {"no", "not", "don't", "dont", "never", "always", "instead", "only", "must", "stop"}


@dataclass
class History:
    """The compactions of a file or a folder."""

    path: Path
    conversations: int = 0
    ends: list[tuple[End, Source]] = field(default_factory=list)  # oldest first
    passed_over: dict[Path, str] = field(default_factory=dict)  # with the reason
    damaged: dict[Path, int] = field(default_factory=dict)  # lines

    def as_json(self) -> Json:
        ends = [
            {
                "at": end.at.isoformat().replace("+00:00", "Z"),
                "summary": end.summary,
                "briefing": end.briefing,
                "file": str(source.path),
                "runtime": source.runtime,
                "said": len(end.words),
                "dropped": [said.text for said in end.dropped],
            }
            for end, source in self.ends
        ]
        return {
            "ends": ends,
            "conversations": self.conversations,
            "passed_over": [{"file": str(f), "reason": why} for f, why in self.passed_over.items()],
            "damaged": [{"file": str(file), "lines": n} for file, n in self.damaged.items()],
        }


@dataclass
class Replayed:
    """One conversation."""

    ends: list[End] = field(default_factory=list)
    damaged: int = 0  # lines
    failure: str = ""


def read(path: Path) -> History:
    path.stat()  # says so, if there is no such file
    history = History(path)
    # Of two copies of a compaction, the one with more history counts. The larger file mostly has it.
    sources = sorted(conversations_in(history), key=lambda source: -source.size)
    history.conversations = len(sources)
    ends: dict[str, tuple[End, Source]] = {}
    total = sum(source.size for source in sources)
    with all_replayed(sources, total) as results, progress.working("Replaying", total) as work:
        for source, replayed in zip(sources, results, strict=True):
            work.done += source.size
            if replayed.damaged:
                history.damaged[source.path] = replayed.damaged
            if replayed.failure:
                history.passed_over[source.path] = replayed.failure
            for end in replayed.ends:
                if end.key not in ends or end.entries > ends[end.key][0].entries:
                    ends[end.key] = end, source
    history.ends = sorted(ends.values(), key=lambda pair: pair[0].at)
    return history


def conversations_in(history: History) -> list[Source]:
    sources: list[Source] = []
    with progress.each("Finding transcripts", sorted(transcript_like(history.path))) as found:
        for file in found:
            try:
                in_file = sources_in(file)
            except (OSError, Problem) as error:
                history.passed_over[file] = reason_of(error)
                continue
            if not in_file:
                history.passed_over[file] = UNRECOGNISED
            sources += in_file
    if not sources and not history.path.is_dir():
        raise not_a_transcript(history.path)
    return [source for source in sources if not source.is_subagent]


def all_replayed(sources: list[Source], total: int) -> AbstractContextManager[Iterator[Replayed]]:
    if len(sources) < 2 or total < WORTH_SHARING:
        return nullcontext(map(replay_of, sources))
    from fleet.client import processes

    compressed.forget()  # or one process would delete a copy that another reads
    return processes.mapped(replay_of, sources)


def replay_of(source: Source) -> Replayed:
    replay, replayed, folder = Replay(), Replayed(), ""
    try:
        if files.may_hold_a_compaction(source.path, source.reader_class):
            for stretch in files.read_whole(source.path, source.reader_class):
                replay.take_in(stretch.batch)
                folder = stretch.reader.memory.folder
                replayed.damaged += stretch.batch.skipped
        replayed.ends = list(replay.ends(folder))
    except (OSError, Problem) as error:
        replayed.failure = reason_of(error)
    finally:
        compressed.forget()  # a forked process does not tidy up as it ends
    return replayed


def reason_of(error: OSError | Problem) -> str:
    return error.detail if isinstance(error, Problem) else error.strerror or str(error)


def whole(history: History, number: int) -> str:
    if not 1 <= number <= len(history.ends):
        detail = f"There is no compaction {number}: {history.path} has {len(history.ends)}."
        raise Problem("not-found", detail)
    return history.ends[number - 1][0].briefing


def overview(history: History) -> str:
    return "\n".join([*findings(history), *troubles(history)])


def findings(history: History) -> Iterator[str]:
    ends = [end for end, _ in history.ends]
    where = counted(history.conversations, "transcript")
    if not history.conversations:
        yield f"There are no transcripts in {history.path}. Name the folder where your CLI keeps them."
        return
    if not ends:
        yield f"No compaction in {where}, so none has lost anything yet."
        return
    yield f"{counted(len(ends), 'compaction')} in {where}."

    # A message counts once, at the last compaction of its conversation.
    latest = {(said.at, said.text): (said, end) for end in ends for said in end.words}
    judged = [(said, end) for said, end in latest.values() if end.summary]
    lost = [(said, end) for said, end in judged if said in end.dropped]
    carried = [said for said, end in latest.values() if said not in end.missing]
    median = statistics.median(size(end.briefing) for end in ends)
    yield f"You had said {counted(len(latest), 'thing')} before them. Kept word for word:\n"
    if judged:
        yield f"  by the CLI's summaries  {share(len(judged) - len(lost), len(judged))}"
    yield f"  by Fleet Handoffs       {share(len(carried), len(latest))}, in {median / 1000:.1f} KB a briefing"
    if unread := sum(not end.summary for end in ends):
        yield f"\nThe files have no readable summary for {counted(unread, 'compaction')}."
    for runtime in map(runtimes.get, sorted({source.runtime for _, source in history.ends})):
        if runtime.keeps_latest_prompts:
            yield f"{runtime.label} keeps your latest prompts beside its summary. Those are not counted."

    saved = [(said, end) for said, end in lost if said not in end.missing]
    examples = sorted(saved, key=lambda pair: how_telling(*pair), reverse=True)[:EXAMPLES]
    if examples:
        yield "\nNot in the summary as you said it, and in our briefing:\n"
    for said, end in examples:
        occasion = ", refusing a tool call" if said.occasion == Occasion.REFUSAL else ""
        yield f"  “{one_line(said.text, EXAMPLE_LENGTH)}”"
        yield f"    {local_time(said.at.isoformat())[:16]}{occasion}; compaction {ends.index(end) + 1}"
    number = ends.index(examples[0][1]) + 1 if examples else len(ends)
    yield "\nA briefing also says where the work stood, and names the files, commits and links in use."
    yield f"To read one: fleet replay {shlex.quote(str(history.path))} --show {number}"


def how_telling(said: Said, end: End) -> tuple[bool, bool, float]:
    """A short rule or correction, of which the summary has not even the words."""
    words = set(said.text.lower().replace(",", " ").replace(".", " ").split())
    summary = end.summary.lower()
    absent = sum(word not in summary for word in words) / (len(words) + 1)
    is_ruling = said.occasion == Occasion.REFUSAL or not RULING.isdisjoint(words)
    return 30 <= len(said.text) <= EXAMPLE_LENGTH, is_ruling and "?" not in said.text, absent


def troubles(history: History) -> Iterator[str]:
    lines = [f"Passed over {file}: {why}" for file, why in history.passed_over.items()]
    lines += [f"Skipped {counted(n, 'damaged line')} of {f}" for f, n in history.damaged.items()]
    if lines:
        yield ""
    yield from (one_line(line, 1_000) for line in lines[:MOST_NAMED])
    if len(lines) > MOST_NAMED:
        yield f"--json names {len(lines) - MOST_NAMED} more."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def share(part: int, total: int) -> str:
    return f"{part:,} of {total:,} ({part * 100 // total}%)" if total else "nothing"
