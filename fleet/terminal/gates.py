"""Which gates a shell command trips. The server and the hook's fallback both ask here."""

import json
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NotRequired, TypedDict

from fleet.home import home
from fleet.terminal import patterns
from fleet.terminal.payloads import LONGEST_TEXT

# Processor time for all the gates together, so a busy host does not deny a harmless command
MATCHING_SECONDS = 0.2
TOO_SLOW = "Its pattern took too long to match"
TOO_LONG = f"A command of over {LONGEST_TEXT:,} characters cannot be checked"
UNREADABLE = "This agent's gates cannot be read, and in doubt a gate denies. Tell the user."


class Rule(TypedDict):
    """A gate, as its host's file holds it."""

    id: int
    pattern: str
    regex: bool
    directive: str
    undecided: NotRequired[str]  # why one command could not be cleared of it


def gates_file(agent: str) -> Path:
    return home() / "gates" / f"{agent}.json"


def read_gates(agent: str) -> list[Rule]:
    try:
        gates: list[Rule] = json.loads(gates_file(agent).read_text())
    except FileNotFoundError:
        return []
    return gates


def matching_gates(gates: Iterable[Rule], command: str) -> list[Rule]:
    """The gates that a command trips, and then those that it could not be cleared of.

    Case and spacing do not get round a gate.
    """
    was_cut = len(command) > LONGEST_TEXT
    command = " ".join(command.replace("\\\n", " ").split())
    deadline = time.thread_time() + MATCHING_SECONDS
    tripped = []
    undecided: list[Rule] = []
    for gate in gates:
        # Half of what is left, so that one slow pattern does not put the others in doubt.
        seconds = (deadline - time.thread_time()) / 2
        try:
            if seconds <= 0:
                raise TimeoutError
            if gate["regex"]:
                trips = patterns.search(gate["pattern"], command, seconds)
            else:
                words = re.escape(" ".join(gate["pattern"].split()))
                trips = bool(re.search(words, command, re.IGNORECASE))
            if trips:
                tripped.append(gate)
            elif was_cut:
                undecided.append(gate | {"undecided": TOO_LONG})
        except TimeoutError:
            undecided.append(gate | {"undecided": TOO_SLOW})
    return tripped + undecided


def denial(gate: Rule) -> str:
    verdict = f"Gate {gate['id']} denies this command. Your user set it in Fleet Handoffs."
    if "undecided" in gate:
        verdict += f" {gate['undecided']}, and in doubt a gate denies."
    return (
        f"{verdict} The directive: {gate['directive']} "
        "Do not work round it. An operator can unlock the gate for one use."
    )
