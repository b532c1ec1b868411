"""What no hook says in so many words: a turn that failed in silence, and why a process ended."""

import re
import time
from contextlib import suppress
from datetime import timedelta

import psutil
from django.conf import settings
from django.db import transaction

from fleet import agents, attention, clock, dispatch
from fleet.agents import panes, turns
from fleet.agents.panes import Sight
from fleet.hooks.reports import HostEvent
from fleet.models import Agent, Binding, Episode, Turn
from fleet.recovery import plan
from fleet.terminal.runtime import Event, Farewell
from fleet.terminal.seats import Seat
from fleet.terminal.tmux import TmuxError
from handoffs.models import Handoff

Ending = Binding.Ending
UNFINISHED = (Turn.Ending.NOT_YET, Turn.Ending.CUT_OFF)
UNJUDGED = ("", Ending.ADRIFT)
ENDS_DIFFER_BY = timedelta(seconds=1)  # as a hook and the transcript time one end
LAST_HOOKS_SECONDS = 1  # they may outlive their runtime
ENDS_WITHIN = 8  # seconds, after its pane has gone
PARTING_LINES = 6
TELL_WITHIN = 60  # seconds for which an alert waits to say how recovery went


def unreported_stop(agent: Agent, binding: Binding, last: Turn | None) -> HostEvent | None:
    """The end of a turn that only its transcript tells of, as the event that no hook has left."""
    since = binding.created_at
    if last:
        since = max(since, last.ended_at + ENDS_DIFFER_BY if last.ended_at else last.started_at)
    host_time = time.time() - (clock.now() - since).total_seconds()
    found = agent.terminal.stop_unreported(binding.transcript_path, after=host_time)
    if not found:
        return None
    stop, moment = found
    at = max(clock.from_host(moment), since)
    quota = agent.terminal.quota({"transcript_path": binding.transcript_path})
    return HostEvent.model_validate(
        {"event": Event.TURN_END, "stop": stop, "quota": quota, "happened_at": at, "heard": False}
    )


def judge_ending(agent: Agent, binding: Binding) -> bool:
    """Say why its process has ended. False if there is nothing to say, or nothing yet."""
    if binding.ending not in UNJUDGED:
        return False
    if panes.process_of(binding).is_alive():
        # A second copy must never start beside it. No change of its pane will tell of its end.
        is_ending = binding.state_at > clock.ago(ENDS_WITHIN)
        dispatch.look_again(agent, 1 if is_ending else ENDS_WITHIN)
        if not is_ending:
            binding.change({"ending": ""}, ending=Ending.ADRIFT)
        return False
    if binding.state_at > clock.ago(LAST_HOOKS_SECONDS):
        dispatch.look_again(agent, LAST_HOOKS_SECONDS)
        return False
    record_ending(agent, binding)
    return True


def record_ending(agent: Agent, binding: Binding) -> None:
    sight = panes.look(binding)
    if was_quit(agent, binding, sight):
        ending = Ending.QUIT
    else:
        ending = Ending.CRASHED if sight.pane else Ending.GONE
    with transaction.atomic():
        agent.lock()
        if not binding.change({"ending__in": UNJUDGED, "ended_at": None}, ending=ending):
            return
        interrupted = was_working(agent, binding)
        stop = agent.standing_stop()
        if stop:
            attention.end_stop(stop, "Its process has ended.")
        if ending != Ending.QUIT:
            open_episode(agent, binding, sight.capture, interrupted or stop is not None)
            return
        for unfinished in agent.episodes.filter(kind__in=Episode.DOWN, cause_stands=True):
            unfinished.resolve("It was started again, and someone has quit it.")


def was_quit(agent: Agent, binding: Binding, sight: Sight) -> bool:
    if agent.terminal.is_teammate(agent.launch_commands.get(agent.runtime, [])):
        return True  # its lead ends it with a signal, and it cannot work without that lead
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
    # Between two steps of a handoff the agent is idle, but its work is not over.
    cut_short = agent.handoffs.filter(state=Handoff.State.FAILED, reason="exited")
    if cut_short.filter(changed_at__gt=binding.created_at).exists():
        return True
    turn = turns.last_of(agent)
    if not turn or turn.binding_id != binding.pk or turn.ending not in UNFINISHED:
        return False
    shown_by = turn.started_at + timedelta(seconds=panes.TURN_SHOWS_WITHIN)
    return not binding.idle_at or binding.idle_at < shown_by


def open_episode(agent: Agent, binding: Binding, capture: str, interrupted: bool) -> None:
    for earlier in agent.episodes.filter(kind__in=Episode.DOWN, cause_stands=True):
        interrupted = interrupted or earlier.was_working
        earlier.resolve("It was started again, and has ended again.")
    when = "while it was working" if interrupted else "while it was idle"
    if binding.ending == Ending.CRASHED:
        detail = f"Its process ended {when}, and nobody had quit it."
    elif was_rebooted(binding):
        detail = f"Its host was restarted {when}."
    else:
        detail = f"Its pane or its tmux server ended {when}."
    episode = agent.episodes.create(
        kind=binding.ending,
        binding=binding,
        since=binding.state_at,
        detail=detail,
        path=agent.get_absolute_url(),
        capture=capture,
        was_working=interrupted,
    )
    is_recovered = plan.renew(episode).at is not None
    episode.change(alert_due_at=clock.after(TELL_WITHIN if is_recovered else 0))


def find_revivable() -> list[str]:
    """Ends that the watcher has not got to yet are judged first."""
    on_this_host = agents.everyone().filter(host=settings.FLEET_HOST)
    for agent in on_this_host.filter(binding__ending__in=UNJUDGED):
        if not agent.binding or panes.process_of(agent.binding).is_alive():
            continue
        agent = dispatch.current(agent.pk)
        # A handoff that is under way may have ended the process, and will say so.
        if agent.binding and not Handoff.live(agent):
            panes.record(agent.binding, panes.look(agent.binding))
            record_ending(agent, agent.binding)
    down = Episode.open().filter(kind__in=Episode.DOWN, agent__host=settings.FLEET_HOST)
    return list(down.values_list("agent__name", flat=True))
