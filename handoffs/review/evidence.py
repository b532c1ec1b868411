"""What a task's transcripts prove. It rests on no result's text, since retention erases that."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from django.db.models import Q
from django.db.models.fields.json import KT

from fleet import clock
from fleet.models import Agent, AuditEntry
from fleet.terminal.transcripts.entries import Ending, Kind
from fleet.text import one_line
from handoffs.models import Entry, ModelReply, Task, TranscriptPause
from handoffs.review import shell, spans
from handoffs.review.shell import Proof
from handoffs.review.spans import Span
from handoffs.transcripts import usage

AT_ONCE = 100  # tasks, since SQLite limits the depth of a condition
LONGEST_COMMAND = 200


class Result(StrEnum):
    PASSED = "passed"  # after the last edit
    FAILED = "failed"
    STALE = "stale"  # it passed, and edits followed
    NOT_RUN = "not-run"
    UNKNOWN = "unknown"


class Run(NamedTuple):
    command: str
    result: Result
    detail: str  # a sentence
    entry: int | None = None
    later_edit: int | None = None  # the entry of the last edit after it


class Denial(NamedTuple):
    command: str
    by: str  # "a gate" or "a person"
    entry: int | None


@dataclass
class Evidence:
    check: Run | None  # of the task's check, or else of its last tests, if it ran any or edited
    denials: list[Denial]

    @property
    def reasons(self) -> list[str]:
        """Why it needs a look, the weightiest first."""
        found = [self.check.detail] if self.check and self.check.result != Result.PASSED else []
        return found + [f"{each.by.capitalize()} denied `{each.command}`." for each in self.denials]

    @property
    def rank(self) -> int:
        """To sort by: a failure, then any other doubt, then the rest."""
        if self.check and self.check.result == Result.FAILED:
            return 0
        return 1 if self.reasons else 2


@dataclass
class Call:
    entry: int
    at: datetime
    command: str
    worktree: str
    has_edits: bool
    is_purged: bool
    failed: bool = False
    ending: str = Ending.UNSEEN  # until its result is read


def of(task: Task) -> Evidence:
    return of_all([task])[task.pk]


def of_all(tasks: Sequence[Task]) -> dict[int, Evidence]:
    """By task, in five queries for each hundred."""
    found = {}
    for start in range(0, len(tasks), AT_ONCE):
        some = tasks[start : start + AT_ONCE]
        all_spans = spans.of(task.pk for task in some)
        agents = Agent.objects.only("name", "worktree").in_bulk({s.agent for s in all_spans})
        calls = calls_in(all_spans, agents)
        gated = denied_by_gates(all_spans, agents)
        pauses = list(TranscriptPause.objects.all())
        for task in some:
            its = [span for span in all_spans if span.task == task.pk]
            found[task.pk] = judge(task, calls[task.pk], gated[task.pk], last_gap(its, pauses))
    return found


def cost_of(task: Task) -> usage.Usage:
    return usage.total_of(ModelReply.objects.filter(spans.within(spans.of([task.pk]))))


def calls_in(all_spans: list[Span], agents: dict[int, Agent]) -> dict[int, list[Call]]:
    """By task, oldest first. Of most edits, only the first paths are read from the database."""
    acts = Q(kind=Kind.TOOL) & (~Q(command="") | Q(edits__isnull=False) | ~Q(erased=""))
    entries = spans.entries_in(all_spans).filter(acts | Q(kind=Kind.RESULT)).order_by()
    rows = entries.values_list(
        *("at", "pk", "agent", "kind", "call_id", "command", "failed", "ending", "erased"),
        *(KT(f"edits__{number}__path") for number in range(3)),
    )
    by_agent = defaultdict(list)
    for span in all_spans:
        by_agent[span.agent].append(span)
    calls: dict[int, list[Call]] = defaultdict(list)
    by_id: dict[tuple[int, str], Call] = {}
    for at, pk, agent, kind, call_id, command, failed, ending, erased, *paths in sorted(rows):
        if kind == Kind.TOOL:
            worktree = agents[agent].worktree
            has_edits = any(path and shell.is_work(path, worktree) for path in paths)
            if paths[-1] and not has_edits:  # a patch of many files, which begins with notes
                every = Entry.objects.only("edits").get(pk=pk).file_edits
                has_edits = any(shell.is_work(edit.path, worktree) for edit in every)
            by_id[agent, call_id] = Call(pk, at, command, worktree, has_edits, bool(erased))
            task = next(span.task for span in by_agent[agent] if span.covers(at))
            calls[task].append(by_id[agent, call_id])
        elif call := by_id.get((agent, call_id)):
            call.failed, call.ending = failed, ending
    return calls


def denied_by_gates(all_spans: list[Span], agents: dict[int, Agent]) -> dict[int, list[str]]:
    """The commands, by task."""
    ids = {agent.name: pk for pk, agent in agents.items()}
    since = min((span.began_at for span in all_spans), default=clock.now())
    audited = AuditEntry.objects.filter(what="gate denied", subject__in=ids, created_at__gte=since)
    found = defaultdict(list)
    for name, at, command in audited.order_by("pk").values_list("subject", "created_at", "quote"):
        for span in all_spans:
            if span.agent == ids[name] and span.covers(at):
                found[span.task].append(command)
    return found


def last_gap(its: list[Span], pauses: list[TranscriptPause]) -> TranscriptPause | None:
    """The last time in the task during which transcripts were off."""
    overlapping = [
        pause
        for pause in pauses
        for span in its
        if pause.agent_id in (None, span.agent)
        and (not span.ended_at or pause.created_at < span.ended_at)
        and (not pause.ended_at or pause.ended_at > span.began_at)
    ]
    return max(overlapping, key=lambda pause: pause.created_at, default=None)


def judge(task: Task, calls: list[Call], gated: list[str], gap: TranscriptPause | None) -> Evidence:
    denials = {command: Denial(short(command), "a gate", None) for command in gated}
    made = []
    for call in calls:
        if call.command in gated and (call.failed or call.ending):
            denials[call.command] = Denial(short(call.command), "a gate", call.entry)
        elif call.ending == Ending.DENIED:
            denials[call.command] = Denial(short(call.command) or "an edit", "a person", call.entry)
        elif call.command or not call.failed:
            made.append(call)

    run = last_run(task.check_command, made)
    ran_at = next((call.at for call in made if run and call.entry == run.entry), None)
    if gap and not (ran_at and gap.ended_at and gap.ended_at < ran_at):
        run = Run(task.check_command, Result.UNKNOWN, "Transcripts were off, so no run is known.")
    elif run and not calls and task.agent and task.agent.is_manual:
        run = Run(task.check_command, Result.UNKNOWN, "We have no transcript of its agent.")
    return Evidence(run, list(denials.values()))


def last_run(check: str, calls: list[Call]) -> Run | None:
    """A run that proves nothing gives way to an earlier one that does, if no edit lies between."""
    wanted = shell.steps_of(check)
    later_edit, doubtful = None, None
    for call in reversed(calls):
        steps = shell.steps_of(call.command)
        place = shell.place_of_check(wanted, steps) if check else shell.place_of_tests(steps)
        if place:
            if shell.edits(steps[place.stop :], call.worktree):
                later_edit = later_edit or call.entry
            run = run_in(call, check, shell.proof_for(place, steps), later_edit)
            if run.result != Result.UNKNOWN:
                return doubtful if doubtful and run.result == Result.STALE else run
            doubtful = doubtful or run
            steps = steps[: place.start]
        is_a_script = shell.WRITES_IN_A_SCRIPT.search(call.command)
        if call.has_edits or call.is_purged or is_a_script or shell.edits(steps, call.worktree):
            if doubtful:
                break
            later_edit = later_edit or call.entry
    if doubtful or not (check or later_edit):
        return doubtful
    detail = "The check did not run." if check else "It edited files, and ran no tests."
    return Run(check, Result.NOT_RUN, detail, later_edit=later_edit)


def run_in(call: Call, check: str, proof: Proof, later_edit: int | None) -> Run:
    result, said = Result.PASSED, "passed after the last edit"
    if proof == Proof.NOTHING:
        result, said = Result.UNKNOWN, "ran in a command that hides the exit status"
    elif call.ending:
        result, said = Result.UNKNOWN, "began, but no exit status was recorded"
    elif call.failed and proof == Proof.SUCCESS:
        result, said = Result.FAILED, "ran in a command that failed, perhaps at another step"
    elif call.failed:
        result, said = Result.FAILED, "failed"
    elif later_edit:
        result, said = Result.STALE, "passed, but edits followed"
    detail = f"{'The check' if check else 'The last tests'} {said}."
    return Run(check or short(call.command), result, detail, call.entry, later_edit)


def short(command: str) -> str:
    return one_line(command, LONGEST_COMMAND)
