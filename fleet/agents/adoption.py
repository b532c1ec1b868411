"""Taking on the agents that people have started in tmux themselves."""

import re
import shlex
from dataclasses import dataclass
from itertools import chain, count
from pathlib import PurePosixPath
from typing import Any

from django.conf import settings
from pydantic import BaseModel, Field

from fleet import access, agents, jobs
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Worker
from fleet.terminal import runtimes

LONGEST_NAME = 56  # leaves room for a number


class Refusal(BaseModel):
    code: str
    detail: str


class Candidate(BaseModel):
    """A runtime that runs in a pane."""

    name: str = Field(default="", description="Its agent's name, or the one that it would get")
    adopted: bool = False
    runtime: str
    worktree: str
    socket: str
    pane: str
    session: str
    window: str = Field(description="Empty unless a person named it")
    command: list[str] = Field(description="What a restart would run; empty if we cannot tell")
    doubt: str = Field(default="", description="Why we cannot tell")
    withheld_flags: list[str] = Field(description="Not stored, since they seem to hold a secret")
    missing_flags: list[str]
    needs_restart: bool = Field(description="It has not loaded our hooks, or lacks a flag")
    is_resumable: bool = Field(default=False, description="We know its conversation")
    notes: list[str] = Field(default=[], description="What is left for a person to do")
    refusal: Refusal | None = Field(default=None, description="Why this request did not adopt it")

    @property
    def remarks(self) -> list[str]:
        return [self.refusal.detail] if self.refusal else self.notes


class Survey(BaseModel):
    items: list[Candidate]
    troubles: list[str] = Field(description="The tmux servers that could not be searched, and why")
    overnight: list[str] = Field(
        default=[], description="After adopting: what will and will not happen"
    )


@dataclass(frozen=True)
class Search(jobs.HostJob[dict[str, Any]]):
    """Look for runtimes in a host's tmux servers. The answer is a `Survey`."""

    kind = "search panes"

    socket: str = ""  # the only one to search
    folder: str = ""  # of the person's sockets; by default, that of the worker's
    current: str = ""  # the socket of the tmux in which the person sits


@dataclass(frozen=True)
class Adopt(jobs.PaneJob):
    """Install hooks for the runtime in a pane and bind it, or do neither."""

    kind = "adopt"

    socket_path: str
    pane_id: str


@dataclass(frozen=True)
class Equip(jobs.HostJob[None]):
    """Install hooks for a runtime that must be started again before it can be bound."""

    kind = "equip"

    socket_path: str
    pane_id: str

    def acts(self) -> bool:
        return True


def survey(host: str, search: Search) -> Survey:
    host = host or settings.FLEET_HOST
    for path in filter(None, (search.socket, search.folder, search.current)):
        agents.absolute(path, "socket")
    if not Worker.alive().filter(host=host).exists():
        raise Problem("no-worker", f"No worker runs on {host}. Run `fleet worker` there.", 409)
    found = Survey.model_validate(search.ask(host, search.socket, wait=30))
    taken = {name.lower() for name in Agent.objects.values_list("name", flat=True)}
    for candidate in found.items:
        if not candidate.name:
            name = natural_name(candidate, found.items)
            names = chain([name], (f"{name}-{number}" for number in count(2)))
            candidate.name = next(each for each in names if each.lower() not in taken)
            taken.add(candidate.name.lower())
        candidate.notes = notes_on(candidate)
    return found


def adopt(caller: Caller, host: str, search: Search, pane: str = "", name: str = "") -> Survey:
    """Every runtime that is found, or the one in `pane`. A refusal of one stops no other."""
    if name and not pane:
        raise Problem("invalid-request", "A name is for one agent. Say which, with --pane.")
    if pane:
        agents.check_pane(pane)
    found = survey(host, search)
    if pane:
        # Each tmux server has a pane of this id. A person who sits in one means that one.
        matches = [each for each in found.items if each.pane == pane]
        found.items = [each for each in matches if each.socket == search.current] or matches
        if not found.items:
            detail = f"No agent runs in a pane {pane}. `fleet adopt` lists those that do."
            raise Problem("no-such-pane", " ".join([detail, *found.troubles]), 404)
        if len(found.items) > 1:
            sockets = ", ".join(each.socket for each in found.items)
            detail = (
                f"Several tmux servers have an agent in {pane}. Choose with --socket: {sockets}"
            )
            raise Problem("pane-ambiguous", detail, 409)
    for candidate in found.items:
        try:
            take_on(caller, host, candidate, name or candidate.name)
        except Problem as problem:
            candidate.refusal = Refusal(code=problem.code, detail=problem.detail)
        candidate.notes = notes_on(candidate)
    return found


def take_on(caller: Caller, host: str, candidate: Candidate, name: str) -> None:
    if candidate.adopted and name != candidate.name:
        raise Problem("pane-taken", f"Pane {candidate.pane} belongs to {candidate.name}.", 409)
    if candidate.adopted:
        return
    if candidate.missing_flags:
        # Its next start then loads them, and is the only one that it needs.
        equip = Equip(candidate.socket, candidate.pane)
        equip.ask(host or settings.FLEET_HOST, candidate.socket, wait=30)
        caller.audit("install hooks", candidate.name, candidate.worktree)
        raise Problem("flag-missing", how_to_add_flags(candidate), 409)
    description = agents.Description(name, candidate.runtime, candidate.worktree, host)
    with agents.on_trial(caller, description) as agent:
        job = Adopt(agent.pk, candidate.socket, candidate.pane)
        job.ask(agent.host, candidate.socket, wait=30)
    caller.audit("adopt", agent, f"{candidate.socket} {candidate.pane}")
    candidate.name = name
    candidate.adopted = True


def natural_name(candidate: Candidate, everyone: list[Candidate]) -> str:
    """What a person called its window or its session, if that is its alone. Else its folder."""
    others = [each for each in everyone if each is not candidate]
    labels = []
    if all(each.window != candidate.window for each in others):
        labels.append(candidate.window)
    is_numbered_by_tmux = candidate.session.isdecimal()
    if not is_numbered_by_tmux and all(each.session != candidate.session for each in others):
        labels.append(candidate.session)
    labels += [PurePosixPath(candidate.worktree).name, candidate.runtime]
    return next(name for name in map(as_name, labels) if access.NAME.fullmatch(name))


def as_name(label: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", label)[:LONGEST_NAME].strip("-_")


def notes_on(candidate: Candidate) -> list[str]:
    """What is left for a person to do."""
    if candidate.refusal:
        return []
    if candidate.missing_flags:  # a restart before our hooks are there would need a second
        flags = " ".join(candidate.missing_flags)
        return [f"It needs a restart with {flags}. Adopt it first, which says how."]
    if not candidate.adopted:
        return []
    notes = []
    set_command = f"fleet agent command {candidate.name} -- PROGRAM ARGS"
    by_hand = "quit it, start it again, resume its conversation, and run `fleet adopt --all`"
    if candidate.needs_restart and candidate.is_resumable and candidate.command:
        revive = f"`fleet revive {candidate.name}` resumes its conversation"
        notes.append(f"Restart it to load the hooks: quit it, and {revive}.")
    elif candidate.needs_restart:
        handoff = f"fleet handoff request {candidate.name} --action restart"
        how = f"`{handoff}`. Or {by_hand}" if candidate.command else by_hand
        notes.append(f"Restart it to load the hooks: {how}.")
    if not candidate.command:
        notes.append(f"{candidate.doubt} To allow a restart: {set_command}".strip())
    if candidate.withheld_flags:
        notes.append(
            f"{', '.join(candidate.withheld_flags)} may hold a secret, and is not stored. "
            "If it is down when this service restarts, as after a reboot, it waits for you."
        )
    return notes


def how_to_add_flags(candidate: Candidate) -> str:
    runtime = runtimes.get(candidate.runtime)
    command = candidate.command or [runtime.program, *candidate.missing_flags]
    start, arguments = runtime.split_command(command) or (command, [])
    resuming = [*start, *runtime.resume_arguments("ID"), *arguments]
    return (
        f"Restart it with {' '.join(candidate.missing_flags)}: {runtime.flags_reason}. Quit it, "
        f"and run `{shlex.join(resuming)}` with the ID that it prints. {runtime.flags_advice} "
        "Then run `fleet adopt --all`. Our hooks are installed, so it needs no other restart."
    )
