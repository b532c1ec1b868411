"""Each action of a handoff, and what it does to the context, the process and the briefing.

To add one, add a member and its rules here. Skills, forms, routes and commands list this enum.
"""

from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING, Literal, NamedTuple

from fleet.errors import Problem


class Process(Enum):
    """What becomes of the agent's process."""

    STAYS = auto()  # we type the command that its runtime has for the action
    IS_REPLACED = auto()
    ENDS = auto()
    STARTS = auto()
    RESTS = auto()  # nothing is done to it, and its work goes to another agent


class Rules(NamedTuple):
    process: Process
    purpose: str  # completes "The service has you ..."
    news: str  # the first words that the successor reads
    what_runs: str  # what the successor is told about its shells and schedules
    by_hand: str  # what the person beside a manual agent does
    keeps_summary: bool = False  # the runtime summarises the context, so a light briefing will do


STILL_RUNS = "Your process, shells and schedules still run."
NOTHING_RUNS = "Nothing of your old process still runs."
RESUME = "tell the agent: Run `fleet brief` (or GET /api/v1/briefing) and follow its resume plan."


class Action(StrEnum):
    rules: Rules

    def __new__(cls, value: str, rules: Rules) -> "Action":
        member = str.__new__(cls, value)
        member._value_ = value
        member.rules = rules
        return member

    COMPACT = (
        "compact",
        Rules(
            process=Process.STAYS,
            purpose="compact your context and carry on",
            news="You were compacted, not restarted.",
            what_runs=STILL_RUNS,
            by_hand=f"Type /compact, wait for it to finish, then {RESUME}",
            keeps_summary=True,
        ),
    )
    CLEAR = (
        "clear",
        Rules(
            process=Process.STAYS,
            purpose="start a new conversation in this process",
            news="Your conversation was cleared.",
            what_runs=STILL_RUNS,
            by_hand=f"Type /clear, then {RESUME}",
        ),
    )
    RESTART = (
        "restart",
        Rules(
            process=Process.IS_REPLACED,
            purpose="continue in a fresh process",
            news="You were restarted.",
            what_runs="This is a new process; nothing of the old one still runs.",
            by_hand=f"Quit the agent, start it again, then {RESUME}",
        ),
    )
    SLEEP = (
        "sleep",
        Rules(
            process=Process.ENDS,
            purpose="stop until an operator wakes you",
            news="You were put to sleep.",
            what_runs=NOTHING_RUNS,
            by_hand="Quit the agent. Later, run `fleet wake {agent}`.",
        ),
    )
    WAKE = (
        "wake",
        Rules(
            process=Process.STARTS,
            purpose="start again after a sleep",
            news="You were asleep and have been woken.",
            what_runs=NOTHING_RUNS,
            by_hand=f"Start the agent, then {RESUME}",
        ),
    )

    TRANSFER = (
        "transfer",
        Rules(
            process=Process.RESTS,
            purpose="stop, while another agent carries your work on",
            news="Your work is being transferred.",
            what_runs=STILL_RUNS,
            by_hand="Give {agent} no more of this work.",
        ),
    )

    @classmethod
    def of(cls, name: str) -> "Action":
        """The action that a row names."""
        return cls[name.upper()]

    @classmethod
    def requestable(cls) -> list["Action"]:
        """A wake only finishes what a sleep began, and a transfer needs a taker."""
        others = (Process.STARTS, Process.RESTS)
        return [action for action in cls if action.rules.process not in others]

    @classmethod
    def requested_as(cls, name: str) -> "Action":
        """The action that a person or an agent asks for."""
        if name not in cls.requestable():
            names = ", ".join(cls.requestable())
            raise Problem("unknown-action", f"Use one of these actions: {names}.")
        return cls.of(name)

    @property
    def keeps_process(self) -> bool:
        """If not, the agent needs a launch command, and may come back under another runtime."""
        return self.rules.process in (Process.STAYS, Process.RESTS)

    @property
    def leaves_asleep(self) -> bool:
        return self.rules.process is Process.ENDS

    @property
    def opening(self) -> str:
        """The first lines of the successor's briefing."""
        return f"{self.rules.news} {self.rules.what_runs}"


# For the schemas of routes and MCP tools, which list the values that they take
if TYPE_CHECKING:
    ActionName = str
else:
    ActionName = Literal[tuple(action.value for action in Action.requestable())]
