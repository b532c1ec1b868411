"""Where the apps above `fleet` plug in. They register in `AppConfig.ready`."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from django.db.models import Model, QuerySet

    from fleet.diagnosis import Finding
    from fleet.models import Agent, Binding, Cause, Episode, Send
    from fleet.reports import HookEvent, Reply
    from fleet.terminal.installed import Installed
    from fleet.terminal.runtime import Skill

EventHandler = Callable[["Agent", "HookEvent"], "Reply | None"]

# Wherever a hook's event arrives. They run in a transaction, so they touch only the database.
event_handlers: list[EventHandler] = []

# In the web process
retirements: list[Callable[["Agent"], None]] = []
chores: list[Callable[[], None]] = []
retention: list[Callable[[datetime], None]] = []  # each is given the time before which to delete
attention_sources: list[Callable[[], Iterable["Cause"]]] = []
needing_a_person: list[Callable[[], int]] = []  # counts of what is no episode
gauges: dict[str, Callable[[], "QuerySet[Any]"]] = {}  # rows to count by their `state`
audited_records: dict[str, type["Model"]] = {}  # by the word before the number, as in "send 12"

# In a host's worker
before_events: list[EventHandler] = []  # these may touch the host, and must bear repeating
after_events: list[EventHandler] = []
# Whether an event handler may answer a tool's hook. The tool waits for any that is not listed.
may_answer_tool: dict[EventHandler, Callable[["Agent", "HookEvent"], bool]] = {}
jobs: dict[str, Callable[..., Any]] = {}  # by kind, from `fleet.jobs.register`
send_guards: list[Callable[["Send"], str]] = []  # each returns why the send must wait, if it must
# Each says whether it moved anything on. One that waits for a time calls `dispatch.look_again`.
attendants: list[Callable[["Agent"], bool]] = []
# Asked while an agent is limited, under `auto`. True if its work is being moved to another.
reliefs: list[Callable[["Episode"], bool]] = []
recovery_guards: list[Callable[["Agent"], str]] = []  # each says why it must not be told to go on
interruptions: list[Callable[["Binding"], bool]] = []  # whether its end cut short an app's work
# Values of agent ids, for the slow sweep that finds work whose due time was lost
agents_with_work: list[Callable[[], "QuerySet[Any, Any]"]] = []
loops: list[tuple[float, Callable[[], None]]] = []  # each in its own thread, every so many seconds
# For `fleet doctor`. Each is given the agent's settings, and what was found of its hooks.
examiners: list[Callable[["Agent", "Installed", "Finding"], list["Finding"]]] = []
worktree_readers: list[Callable[["Agent"], None]] = []
skills: list[Callable[[], Iterable["Skill"]]] = []


def all_skills() -> list["Skill"]:
    return [skill for provide in skills for skill in provide()]
