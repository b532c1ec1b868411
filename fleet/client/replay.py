"""`fleet replay`: what past compactions lost, read from the runtimes' own files."""

import shlex
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fleet.client.http import Json
from fleet.client.output import local_time
from fleet.client.transcript_files import UNRECOGNISED, Source, sources_in, transcript_like
from fleet.errors import Problem
from fleet.terminal import runtimes
from fleet.terminal.transcripts import files
from fleet.terminal.transcripts.entries import Occasion
from fleet.terminal.transcripts.stores import not_a_transcript
from fleet.text import one_line
from handoffs.carried.replay import End, Replay
from handoffs.carried.words import Said
from handoffs.formats.parts import size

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


def read(path: Path) -> History:
    path.stat()  # says so, if there is no such file
    history = History(path)
    sources: list[Source] = []
    for file in sorted(transcript_like(path)):
        try:
            found = sources_in(file)
        except (OSError, Problem) as error:
            history.passed_over[file] = reason_of(error)
            continue
        if not found:
            history.passed_over[file] = UNRECOGNISED
        sources += found
    if not sources and not path.is_dir():
        raise not_a_transcript(path)

    # Of two copies of a compaction, the one with more history counts. The larger file mostly has it.
    ends: dict[str, tuple[End, Source]] = {}
    lengths: dict[str, int] = {}
    for source in sorted(sources, key=lambda source: -source.size):
        if source.is_subagent:
            continue
        history.conversations += 1
        try:
            replay, folder = replay_of(source, history)
        except (OSError, Problem) as error:
            history.passed_over[source.path] = reason_of(error)
            continue
        wanted = [key for key, keys in replay.before.items() if len(keys) > lengths.get(key, -1)]
        for end in replay.ends(folder, wanted):
            ends[end.key], lengths[end.key] = (end, source), len(replay.before[end.key])
    history.ends = sorted(ends.values(), key=lambda pair: pair[0].at)
    return history


def replay_of(source: Source, history: History) -> tuple[Replay, str]:
    """With the folder in which the agent worked."""
    replay, folder = Replay(), ""
    if files.may_hold_a_compaction(source.path, source.reader_class):
        for stretch in files.read_whole(source.path, source.reader_class):
            replay.take_in(stretch.batch)
            folder = stretch.reader.memory.folder
            if skipped := stretch.batch.skipped:
                history.damaged[source.path] = history.damaged.get(source.path, 0) + skipped
    return replay, folder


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
