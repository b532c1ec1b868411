"""The beginnings and ends of turns that no hook tells of.

No hook reports an interruption or a dead process, nor an API error on some runtimes. And some
agents have no hooks. For those, what the watcher saw of the pane is all that we know.
"""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from fleet import clock
from fleet.jobs import DAY
from fleet.models import Agent, Binding, Send
from fleet.terminal.screen import PaneState
from fleet.terminal.text import is_command
from handoffs.models import Turn

IDLE = (PaneState.READY, PaneState.DRAFT)
OVER = (PaneState.EXITED, PaneState.GONE)
IDLE_FOR_SECONDS = 8  # a runtime may look idle for a while after it has taken a prompt
HOOK_COMES_WITHIN = 3  # seconds


def end_unreported() -> None:
    under_way = Turn.objects.filter(ended_at=None).select_related("binding").defer("answer")
    process_ended = Q(binding__ended_at__isnull=False) | Q(binding__state__in=OVER)
    for turn in under_way.filter(process_ended):
        cut_off(turn)

    long_enough = clock.ago(IDLE_FOR_SECONDS)
    idle = under_way.filter(
        started_at__lt=long_enough,
        binding__state__in=IDLE,
        binding__state_at__lt=long_enough,
        binding__socket__seen_at__gt=clock.ago(settings.FLEET_WORKER_LOST_SECONDS),
    )
    for turn in idle:
        assert turn.binding
        close(turn, turn.binding.state_at, Turn.Ending.UNREPORTED)


def end_before_next(turn: Turn, next_began: datetime) -> None:
    binding = turn.binding
    if binding and binding.ended_at:
        cut_off(turn)
    elif binding and binding.state in IDLE:
        close(turn, min(binding.state_at, next_began), Turn.Ending.UNREPORTED)
    else:
        close(turn, next_began, Turn.Ending.UNREPORTED)


def cut_off(turn: Turn) -> None:
    close(turn, last_sign_of_life(turn), Turn.Ending.CUT_OFF)


def last_sign_of_life(turn: Turn) -> datetime:
    """After a reboot, the moment at which we saw that it had ended may be hours too late."""
    if not turn.binding:
        return turn.agent.worked_at or turn.started_at
    heard = [datetime.fromisoformat(moment) for moment in turn.binding.heard.values()]
    return max(heard, default=turn.binding.state_at)


def close(turn: Turn, moment: datetime, ending: Turn.Ending) -> None:
    turn.change({"ended_at": None}, ended_at=max(moment, turn.started_at), ending=ending)


def begin_unreported() -> None:
    for agent in prompted_unheard():
        with transaction.atomic():
            agent.lock()
            if prompted_unheard().filter(pk=agent.pk).exists():
                begin_by_the_screen(agent)


def prompted_unheard() -> QuerySet[Agent]:
    """Agents without hooks whose last prompt falls in no turn yet."""
    reaches_the_prompt = Q(ended_at=None) | Q(ended_at__gte=OuterRef("prompted_at"))
    return Agent.objects.select_related("binding").filter(
        ~Exists(Turn.objects.filter(reaches_the_prompt, agent=OuterRef("pk"))),
        binding__hooked=False,
        prompted_at__gte=F("binding__created_at"),
        prompted_at__range=(
            clock.ago(settings.FLEET_RETENTION_DAYS * DAY),
            clock.ago(HOOK_COMES_WITHIN),
        ),
    )


def begin_by_the_screen(agent: Agent) -> None:
    assert agent.binding
    assert agent.prompted_at
    agent.turns.create(
        binding=agent.binding,
        send=entered_just_before(agent.binding, agent.prompted_at),
        started_at=agent.prompted_at,
        start_was_inferred=True,
    )


def entered_just_before(binding: Binding, moment: datetime) -> Send | None:
    just_before = (moment - timedelta(seconds=IDLE_FOR_SECONDS), moment)
    entered = binding.sends.filter(turn=None, entered_at__range=just_before)
    send = entered.order_by("entered_at").last()
    if send and not is_command(send.text):
        return send
    return None
