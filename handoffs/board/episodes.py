"""Every source of episodes, with this app's own: handoffs, questions, gates and autopilot."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, Exists, F, Min, OuterRef, QuerySet
from django.urls import reverse

from fleet import clock
from fleet.access import teams
from fleet.attention import causes
from fleet.attention import review as episodes
from fleet.attention.causes import PATIENCE
from fleet.attention.probes import only_if_any
from fleet.models import Agent, Binding, Cause, Episode, Token
from fleet.terminal.runtime import Event
from fleet.terminal.transcripts.entries import Kind as EntryKind
from handoffs.cycle import policies, workflows
from handoffs.models import (
    Autopilot,
    ContextReading,
    Directive,
    Entry,
    Handoff,
    Question,
    Task,
    Transfer,
)
from handoffs.queue import outlook
from handoffs.snapshots import questions

Kind = Episode.Kind
WRITTEN_WITHIN = timedelta(seconds=5)
MAY_BE_AT_THE_PANE = timedelta(minutes=5)


@only_if_any(policies.paused)
def paused_autopilots() -> Iterator[Cause]:
    for row in policies.paused():
        if row.agent_id:
            said = f"Autopilot stopped. {row.paused}"
            yield Cause(row.agent_id, Kind.HANDOFF, "autopilot", clock.now(), said)


@only_if_any(lambda: Question.objects.filter(is_open=True))
def open_questions() -> Iterator[Cause]:
    """An agent that is known only from an import waits for no answer."""
    has_run = Exists(Token.objects.filter(agent=OuterRef("agent")))
    asked = questions.open_questions().filter(has_run).order_by()
    for row in asked.values("agent").annotate(count=Count("pk"), since=Min("created_at")):
        count = row["count"]
        said = "It has an open question." if count == 1 else f"It has {count} open questions."
        yield Cause(row["agent"], Kind.QUESTION, "", row["since"], said, reverse("questions"))


@only_if_any(lambda: Task.objects.filter(is_current=True, state=Task.State.WAITING))
def waiting_tasks() -> Iterator[Cause]:
    """A question in answer to a lead's prompt is that lead's. One in a queued task has no listener."""
    leads = teams.leads().values("name")
    waiting = Task.objects.filter(is_current=True, state=Task.State.WAITING)
    for task in waiting.exclude(agent__coordinator__in=leads, requested_by="").defer(
        "title", "summary"
    ):
        said = "Its task waits for an answer."
        assert task.agent_id
        cause = Cause(task.agent_id, Kind.QUESTION, str(task), task.changed_at, said)
        yield cause._replace(alert_after=MAY_BE_AT_THE_PANE)


def readings_of_its_process() -> QuerySet[ContextReading]:
    since = OuterRef("binding__created_at")
    return ContextReading.objects.filter(agent=OuterRef("pk"), created_at__gte=since)


def without_a_reading() -> QuerySet[Agent]:
    is_on_somewhere = Exists(Autopilot.objects.filter(mode=Autopilot.Mode.HANDOFF))
    has_a_reading = Exists(readings_of_its_process().exclude(percent=None))
    return Agent.objects.filter(
        is_on_somewhere, ~has_a_reading, turn_ended_at__gt=F("binding__created_at")
    )


@only_if_any(without_a_reading)
def autopilots_without_readings() -> Iterator[Cause]:
    """A whole turn has passed, and nothing has said how full the context is."""
    rows = list(Autopilot.objects.all())
    was_cut_short = Episode.objects.filter(
        agent=OuterRef("pk"), kind__in=Episode.STOPPED, cause_stands=True
    )
    unread = (
        without_a_reading()
        .filter(binding__in=causes.watched().values("pk"), turn_ended_at__lt=clock.ago(PATIENCE))
        .filter(~Exists(was_cut_short), binding__heard__has_key=Event.TURN_END)
        .annotate(has_tokens=Exists(readings_of_its_process()))
    )
    for agent in unread:
        policy = policies.in_force(agent, rows)
        can_act = policy.threshold_tokens and agent.has_tokens
        if policy.mode == Autopilot.Mode.HANDOFF and not can_act and agent.turn_ended_at:
            said = "Autopilot is on, but has no reading of its context. See `fleet doctor`."
            yield Cause(agent.pk, Kind.BLIND, "", agent.turn_ended_at, said)


def note_unheard_prompt(agent: Agent, entries: list[Entry]) -> None:
    """A runtime writes a prompt just after its hook. One with no hook before it shows silence."""
    binding = agent.binding
    if not binding or not agent.event_at:
        return
    after = max(agent.event_at, binding.created_at) + WRITTEN_WITHIN
    # A remark has no hook, and a prompt that joins a turn is written down long after its own.
    prompts = (e for e in entries if e.by_person and e.kind == EntryKind.PROMPT and not e.occasion)
    unheard = next((each.at for each in prompts if each.at > after), None)
    if unheard and not (binding.unheard_at and binding.unheard_at > after):
        binding.change(unheard_at=unheard)


def gated(bindings: QuerySet[Binding]) -> QuerySet[Binding]:
    its = Directive.binding(OuterRef("agent"), OuterRef("agent__repository"))
    with_gates = Directive.objects.filter(its, retired_at=None, gates__isnull=False)
    return bindings.filter(Exists(with_gates), unprotected=Binding.Lack.ABSENT)


@only_if_any(lambda: gated(causes.live()))
def gates_without_hooks() -> Iterator[Cause]:
    return map(causes.unprotected, gated(causes.without_hooks()).select_related("agent"))


SOURCES = (
    causes.dialogs,
    causes.stalls,
    causes.lost_worktrees,
    causes.unserved_panes,
    causes.unreadable_panes,
    causes.silent_hooks,
    causes.hooks_not_running,
    causes.troubled_sends,
    causes.texts_left_typed,
    only_if_any(Handoff.objects.stopped)(workflows.stopped_handoffs),
    only_if_any(Transfer.objects.stopped)(workflows.stopped_transfers),
    paused_autopilots,
    open_questions,
    waiting_tasks,
    outlook.held_up,
    autopilots_without_readings,
    gates_without_hooks,
)


def review() -> None:
    episodes.review(SOURCES)
