"""Released names that only other people's programs still call."""

import re
from pathlib import Path
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from fleet import agents, console, dispatch, jobs
from fleet.access import Caller
from fleet.api.base import Request
from fleet.diagnosis import Verdict
from fleet.errors import Problem
from fleet.models import Agent, Binding, Send, Socket
from fleet.repo import anchors, git
from fleet.submissions import Outcome
from fleet.terminal.runtime import Event, Json, Runtime
from fleet.terminal.screen import PaneState
from fleet.views.access import posted_access_form
from fleet.views.submitting import go_on
from fleet.worker.examining import examine_all

BLOCK_MARK = re.compile(r"(?m)^[ \t]*(?:(?:>[ \t]?)+|#{1,6} |[-*+] |[-*_]{3,}$)")
LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*\)")
EMPHASIS = re.compile(r"(?<![\w*])[*_]{1,3}(?=[^\s*_])|(?<=[^\s*_])[*_]{1,3}(?![\w*])|~~")
NAMED = re.compile(r"\]\(([^()\s#]+)|`([^`\s]+)`|([\w./-]{1,200}\.md\b|journal/)")
SHELL_TOOLS = ("Bash", "run_shell_command", "exec_command", "shell", "PowerShell")
HOUSEKEEPING = r"\.fleet/restart/|\bfleet'? (handoff|check|brief|whoami)\b|/api/v1/handoffs"


def describe(runtime: Runtime, event: Event, payload: Json) -> Json:
    hooks = {meaning: hook for hook, meaning in runtime.events.items()}
    return runtime.report(hooks.get(event, "status"), payload)


def examine(agent_id: int) -> tuple[str, str]:
    """A problem with the agent's hooks, and its mend."""
    [[hooks, *_]] = examine_all([agent_id]).values()
    if hooks["verdict"] == Verdict.FAILED:
        return hooks["problem"], hooks["mend"]
    return "", ""


def read_git(worktree: Path, shas: list[str], since: str) -> dict[str, object]:
    root = git.root(worktree)
    return {"root": root, **anchors.read_history(root, shas, since)}


def back(request: HttpRequest, message: str = "") -> HttpResponse:
    return go_on(request, Outcome(message))


def change_access(request: Request) -> str:
    form = posted_access_form(request)
    if outcome := form.submit():
        return outcome.secret
    raise Problem("bad-request", form.errors.as_text())


def ask_about(agent: Agent, kind: str, wait: float, /, **arguments: Any) -> Any:
    return dispatch.ask(kind, agent.host, agent.socket_path, wait, agent_id=agent.pk, **arguments)


def on_screen(caller: Caller, agent: Agent, screen: str, kind: str, **arguments: object) -> None:
    job_type: Any = jobs.declared[kind]
    job = job_type(agent.pk, console.binding_of(agent).fingerprint, caller.name, **arguments)
    audited_as = ", ".join(f"{name} {value}" for name, value in arguments.items())
    console.do_on_screen(caller, agent, screen, job, audited_as)


def in_the_composer(agent: Agent) -> Send | None:
    return agent.sends.filter(state__in=Send.OPEN).exclude(step=Send.Step.WAITING).first()


def troubled_sockets() -> list[Socket]:
    over = (PaneState.GONE, PaneState.EXITED)
    in_use = Binding.objects.filter(ended_at=None).exclude(state__in=over)
    sockets = Socket.objects.filter(pk__in=in_use.values("socket"))
    return [socket for socket in sockets if socket.trouble]


def waiting_agents() -> QuerySet[Agent]:
    """Agents at a dialog that no stuck send already shows."""
    shown = Send.objects.filter(state__in=Send.STUCK).values("agent")
    at_dialog = Binding.objects.filter(ended_at=None, state=PaneState.DIALOG).values("agent")
    return agents.everyone().filter(pk__in=at_dialog).exclude(pk__in=shown)
