"""What an agent's hooks have shown of themselves, where its settings look right."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from fleet import clock, diagnosis
from fleet.agents import panes
from fleet.diagnosis import Finding, Topic
from fleet.hooks import mailbox
from fleet.hooks.backlog import overdue_events
from fleet.install.installed import Installed, SettingsFile
from fleet.models import Agent, Binding, Send
from fleet.terminal.processes import UNREADABLE, Process
from fleet.terminal.runtime import Event

REPORTS_WITHIN = 5  # seconds after a turn begins or ends
CLOCKS_DIFFER_BY = timedelta(milliseconds=100)  # an event is timed by its file
STARTS_WITHIN = timedelta(minutes=1)  # a runtime that is starting may look busy
START_IS_KNOWN_TO = timedelta(seconds=1)

failed = partial(diagnosis.failed, Topic.HOOKS)
unproven = partial(diagnosis.unproven, Topic.HOOKS)


def weigh(agent: Agent, binding: Binding, settings: Installed) -> Finding:
    if overdue := overdue_events(mailbox.event_names(binding.process_key)):
        mend = f"Restart the worker on {agent.host}. Its log may say what holds it up."
        return failed("Its events are piling up.", overdue, mend)
    if binding.hook_error:
        mend = f"See the worker's log on {agent.host}. This clears when that hook next works."
        return failed("One of its hooks fails.", binding.hook_error, mend)

    reported = None
    if binding.hooked:  # one that is older than `heard` has only its agent's time to go by
        moments = [binding.heard_at(event) for event in Event if event != Event.STATUS]
        reported = max(filter(None, moments), default=agent.event_at)
    written = max(map(written_at, settings.with_our_hooks))
    turn = unreported_turn(agent, binding, reported)
    if reported and reported > written and not turn:
        if worked_unheard(binding, reported):
            evidence = "Its screen has shown work since the last report, perhaps only a ! command."
            return unproven(evidence, give_a_turn(agent))
        return diagnosis.ok(Topic.HOOKS, f"One reported {clock.age(reported)} ago.")

    obstacle = settings.runtime.hooks_not_accepted(settings)
    if obstacle:
        must_restart = binding.unprotected in Binding.MENDED_BY_A_RESTART
        mend = f"{restart(agent)} {obstacle.mend}" if must_restart else obstacle.mend
        return failed("Its hooks are not trusted yet.", obstacle.evidence, mend)
    if turn and turn > written:
        return silent(agent, binding, turn, written)
    if reported:
        return unproven("None has reported since its settings changed.", give_a_turn(agent))
    if started_before(panes.process_of(binding), written):
        evidence = "It started before its settings were written, and may not have loaded them."
        return unproven(evidence, give_a_turn(agent))
    return unproven("They are installed, and no turn has been seen yet.", give_a_turn(agent))


def silent(agent: Agent, binding: Binding, turn: datetime, written: datetime) -> Finding:
    if turn > clock.ago(REPORTS_WITHIN) or mailbox.event_names(binding.process_key):
        return unproven("A turn has just begun.", "Run `fleet doctor` again in a moment.")
    evidence = f"It took a turn {clock.age(turn)} ago, and no hook has reported since."
    mend = f"{restart(agent)} {agent.terminal.accepting_hooks}"
    if not binding.hooked and started_before(panes.process_of(binding), written):
        return failed("It has not loaded its hooks.", evidence, mend)
    mend = f"Drop any flag that turns hooks off. {mend}"
    return failed("It has taken prompts, but no hook has reported.", evidence, mend)


def unreported_turn(agent: Agent, binding: Binding, reported: datetime | None) -> datetime | None:
    """A delivered send sets `prompted_at` too, and so does the screen of an agent without hooks."""
    turn = agent.prompted_at
    if not turn or turn < (reported or binding.created_at) + CLOCKS_DIFFER_BY:
        return None
    if binding.sends.filter(state=Send.State.DELIVERED, reported=False).exists():
        return turn
    was_past_its_start = started_before(panes.process_of(binding), turn - STARTS_WITHIN)
    return turn if was_past_its_start and binding.busy_at else None


def worked_unheard(binding: Binding, reported: datetime) -> bool:
    """A prompt's hook comes just before the screen shows its turn."""
    if not binding.busy_at:
        return False
    return (binding.busy_at - reported).total_seconds() > REPORTS_WITHIN


def written_at(file: SettingsFile) -> datetime:
    return clock.from_host(file.path.stat().st_mtime)


def started_before(process: Process, moment: datetime) -> bool | None:
    """Most runtimes read their hooks only when they start. None if it is too close to tell."""
    with suppress(*UNREADABLE):
        if running := process.find():
            earliest = clock.from_host(running.create_time())
            if not earliest <= moment <= earliest + START_IS_KNOWN_TO:
                return earliest < moment
    return None


def give_a_turn(agent: Agent) -> str:
    return f"Give it a turn: fleet send {agent} hello"


def restart(agent: Agent) -> str:
    if agent.runtime in agent.launch_commands:
        return f"Restart it, and keep its work: `fleet handoff request {agent} --action restart`."
    assert agent.binding
    return f"Quit {agent.terminal.label}, start it again, and run `{agent.binding.bind_command}`."
