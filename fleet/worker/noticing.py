"""What no hook says in so many words: a turn that failed in silence, and why a process ended."""

import re
import time
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import psutil
from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet

from fleet import agents, clock, dispatch, events, extensions
from fleet.attention import stops
from fleet.models import Agent, Binding, Episode
from fleet.recovery import plan
from fleet.reports import HostEvent
from fleet.terminal.runtime import Event, Farewell
from fleet.terminal.screen import PaneState
from fleet.terminal.seats import Seat
from fleet.terminal.tmux import TmuxError
from fleet.worker import inbox, panes, protection, recipes
from fleet.worker.panes import Sight

Ending = Binding.Ending
UNJUDGED = ("", Ending.ADRIFT)
WRITTEN_WITHIN = 8  # seconds, in which a runtime has put its error into its transcript
LAST_HOOKS_SECONDS = 1  # they may outlive their runtime
ENDS_WITHIN = 8  # seconds, after its pane has gone
PARTING_LINES = 6
TELL_WITHIN = 60  # seconds for which an alert waits to say how recovery went


def agents_with_work() -> "QuerySet[Any, Any]":
    """A process that has ended, or an idle pane whose turn has not, is yet to be explained."""
    is_unjudged = Q(state__in=(PaneState.EXITED, PaneState.GONE), ending__in=UNJUDGED)
    turn_is_open = Q(agent__turn_ended_at=None) | Q(
        agent__turn_ended_at__lt=F("agent__prompted_at")
    )
    may_have_failed = (
        Q(turn_is_open, state__in=panes.IDLE)
        & Q(agent__prompted_at__gte=F("created_at"))
        & ~Q(transcript_path="")
    )
    return Binding.objects.filter(is_unjudged | may_have_failed, ended_at=None).values("agent")


def attend(agent: Agent) -> bool:
    binding = agent.binding
    if not binding:
        return False
    if binding.is_over:
        return binding.ending in UNJUDGED and judge_ending(agent, binding)
    recipes.remember(agent, binding)
    protection.judge(agent)
    return binding.state in panes.IDLE and look_for_stop(agent, binding)


# A turn that failed


def open_turn_began(agent: Agent) -> datetime | None:
    """By its hooks, which do not report every end."""
    if agent.prompted_at and agent.turn_ended_at and agent.turn_ended_at >= agent.prompted_at:
        return None
    return agent.prompted_at


def look_for_stop(agent: Agent, binding: Binding) -> bool:
    began = open_turn_began(agent)
    if not began or began < binding.created_at:
        return False
    host_time = time.time() - (clock.now() - began).total_seconds()
    found = agent.terminal.stop_unreported(binding.transcript_path, after=host_time)
    if not found:
        if max(began, binding.state_at) > clock.ago(WRITTEN_WITHIN):
            dispatch.look_again(agent, 2)
        return False
    stop, moment = found
    end = HostEvent.model_validate(
        {
            "event": Event.TURN_END,
            "stop": stop,
            "happened_at": max(clock.from_host(moment), began),
            "heard": False,
        }
    )
    with transaction.atomic():
        agent.lock()
        agent = agents.everyone().get(pk=agent.pk)
        if open_turn_began(agent) == began:  # no prompt has come between
            events.receive(agent, end)
    return True


# A process that ended


def judge_ending(agent: Agent, binding: Binding) -> bool:
    if panes.process_of(binding).find():
        note_adrift(agent, binding)
        return False
    if binding.state_at > clock.ago(LAST_HOOKS_SECONDS):
        dispatch.look_again(agent, LAST_HOOKS_SECONDS)
        return False
    record_ending(agent, binding)
    return True


def note_adrift(agent: Agent, binding: Binding) -> None:
    """A second copy must never start beside it. No change of its pane will tell of its end."""
    is_ending = binding.state_at > clock.ago(ENDS_WITHIN)
    dispatch.look_again(agent, 1 if is_ending else ENDS_WITHIN)
    if not is_ending:
        binding.change({"ending": ""}, ending=Ending.ADRIFT)


def record_ending(agent: Agent, binding: Binding) -> None:
    sight = panes.look(binding)
    ending = ending_of(agent, binding, sight)
    with transaction.atomic():
        agent.lock()
        if not binding.change({"ending__in": UNJUDGED, "ended_at": None}, ending=ending):
            return
        interrupted = was_working(agent, binding)
        stop = stops.standing(agent)
        if stop:
            stops.end(stop, "Its process has ended.")
        if ending != Ending.QUIT:
            open_episode(agent, binding, sight.capture, interrupted or stop is not None)


def ending_of(agent: Agent, binding: Binding, sight: Sight) -> Binding.Ending:
    if was_quit(agent, binding, sight):
        return Ending.QUIT
    return Ending.CRASHED if sight.pane else Ending.GONE


def was_quit(agent: Agent, binding: Binding, sight: Sight) -> bool:
    if binding.farewell in (Farewell.QUIT, Farewell.SIGNAL):
        return binding.farewell == Farewell.QUIT
    if not sight.pane:
        said_goodbye = binding.farewell == Farewell.EITHER
        return said_goodbye and not was_working(agent, binding) and not was_rebooted(binding)
    if sight.pane.flag("pane_dead") and sight.pane.pid == binding.pid:
        with suppress(TmuxError):
            return Seat(panes.tmux_of(binding), binding.pane).value_of("pane_dead_status") == "0"
    lines = sight.pane.screen().filled()
    if binding.farewell != Farewell.EITHER:  # else its log of that last hook follows its goodbye
        lines = lines[-PARTING_LINES:]
    parting_words = agent.terminal.parting_words
    return bool(parting_words and re.search(parting_words, "\n".join(lines)))


def was_rebooted(binding: Binding) -> bool:
    return clock.from_host(psutil.boot_time()) > binding.created_at


def was_working(agent: Agent, binding: Binding) -> bool:
    """A turn that a person interrupted reports no end, but its pane was seen to go idle."""
    if any(was_interrupted(binding) for was_interrupted in extensions.interruptions):
        return True
    began = open_turn_began(agent)
    if not began or began < binding.created_at:
        return False
    shown_by = began + timedelta(seconds=panes.TURN_SHOWS_WITHIN)
    return not binding.idle_at or binding.idle_at < shown_by


def open_episode(agent: Agent, binding: Binding, capture: str, interrupted: bool) -> None:
    for earlier in agent.episodes.filter(kind__in=Episode.DOWN, cause_stands=True):
        interrupted = interrupted or earlier.was_working
        earlier.resolve("It was started again, and has ended again.")
    episode = agent.episodes.create(
        kind=binding.ending,
        binding=binding,
        since=binding.state_at,
        detail=described(binding, interrupted),
        path=agent.get_absolute_url(),
        capture=capture,
        was_working=interrupted,
    )
    is_recovered = plan.renew(episode).at is not None
    episode.change(alert_due_at=clock.after(TELL_WITHIN if is_recovered else 0))


def described(binding: Binding, interrupted: bool) -> str:
    when = "while it was working" if interrupted else "while it was idle"
    if binding.ending == Ending.CRASHED:
        return f"Its process ended {when}, and nobody had quit it."
    if was_rebooted(binding):
        return f"Its host was restarted {when}."
    return f"Its pane or its tmux server ended {when}."


def find_revivable() -> list[str]:
    """Ends that the watcher has not got to yet are judged first."""
    on_this_host = agents.everyone().filter(host=settings.FLEET_HOST)
    for agent in on_this_host.filter(binding__ending__in=UNJUDGED):
        judge_now(agent)
    down = Episode.open().filter(kind__in=Episode.DOWN, agent__host=settings.FLEET_HOST)
    return list(down.values_list("agent__name", flat=True))


def judge_now(agent: Agent) -> None:
    """Unless a handoff is under way: that may have ended the process, and will say so."""
    if not agent.binding or panes.process_of(agent.binding).find():
        return
    agent = inbox.current(agent.pk)
    if agent.binding and not agent.notice:
        panes.record(agent.binding, panes.look(agent.binding))
        record_ending(agent, agent.binding)
