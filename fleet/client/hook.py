"""`fleet hook HOME RUNTIME EVENT [PART]`: what a runtime's hooks run.

A hook never breaks or stalls its agent. Whatever goes wrong, it exits 0 within a second,
unless FLEET_HOOK_MILLISECONDS allows the server more.
"""

import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from fleet.client import identity
from fleet.client.http import Api
from fleet.errors import Problem
from fleet.terminal import gates, local, runtimes
from fleet.terminal.lineage import ancestors
from fleet.terminal.runtime import Event, Json, Runtime

UNBRIEFED = "Fleet Handoffs could not fetch your briefing in time. Run `fleet brief` to read it."


def run(words: list[str]) -> int:
    if len(words) < 3:
        print("Hooks run this. See `fleet install --help`.", file=sys.stderr)
        return 0 if words[:1] in (["-h"], ["--help"]) else 1
    with suppress(Exception):
        os.environ["FLEET_HOME"], name, hook, *part = words
        given = sys.stdin.buffer.read()
        if hook == "status-tee":  # the user's own status line reads the same input
            sys.stdout.buffer.write(given)
            sys.stdout.flush()
        if output := respond(
            runtimes.get(name), hook, int(part[0]) if part else 1, json.loads(given)
        ):
            print(output, flush=True)
    os._exit(0)  # tearing the interpreter down takes longer than the rest


def respond(runtime: Runtime, hook: str, part: int, payload: Json) -> str:
    if not (credential := identity.of_agent()):
        return ""
    event = runtime.event_of(hook)
    report: Json = runtime.report(hook, payload) | {"part": part, **whereabouts(runtime)}
    working = event == Event.TOOL and not report["housekeeping"]
    if (working or event in (Event.PROMPT, Event.TURN_END)) and report["process"]:
        local.leave_trail(report["process"], event)
    if event == Event.TURN_END and credential.agent:
        staged = Path(credential.worktree, ".fleet", "restart").glob(f"{credential.agent}.*.md")
        report["staged"] = any(staged)
    if event == Event.STATUS:
        if "usage_key" not in report:
            return ""
        tell(credential, report)
        return f"{report['usage_percent']:.0f}% of context used" if hook == "status" else ""
    if (reply := tell(credential, report)) is None:  # make do with what the worker left here
        tripped = gates.matching_gates(
            gates.read_gates(credential.agent), report.get("command", "")
        )
        reply = {"deny": gates.denial(tripped[0])} if tripped and report.get("command") else {}
        if event == runtime.briefs_on == Event.START and part == 1:
            if prepared := local.first_part(report["process"]):
                return prepared
            reply = {"context": UNBRIEFED} if report["source"] in ("compact", "clear") else {}
    if reply.get("deny"):
        return json.dumps(runtime.denial_output(hook, reply["deny"]))
    return (
        json.dumps(runtime.context_output(hook, reply["context"])) if reply.get("context") else ""
    )


def tell(credential: identity.Credential, report: Json) -> Json | None:
    """None if the server did not answer in time. The timer also covers a name lookup that hangs."""

    def give_up(*_: Any) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    if credential.url.startswith("http:"):  # http.client then skips TLS, half of its import time
        sys.modules["ssl"] = None  # type: ignore[assignment]
    import http.client  # noqa: F401  (loading it on a busy machine is not the server's delay)

    signal.setitimer(signal.ITIMER_REAL, credential.hook_seconds)
    try:
        return Api(credential.url, credential.token).post("/events", report)
    except (Problem, TimeoutError):
        return None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def whereabouts(runtime: Runtime) -> Json:
    """The nearest runtime above this hook, where a launcher and its child count as one."""
    process, socket = "", os.environ.get("TMUX", "").rsplit(",", 2)[0]
    for key, argv in ancestors():
        if runtime.runs(argv):
            process = key
        elif process:
            break
    return {"process": process, "socket": socket, "pane": os.environ.get("TMUX_PANE", "")}
