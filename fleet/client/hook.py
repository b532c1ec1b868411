"""`fleet hook HOME RUNTIME HOOK [PART]`: the part of a hook that is not `hook.sh`.

A bound agent's event goes to the script, and so to the host's worker. If that does not answer,
the script comes back here for an answer from files. An agent that is known only by its token
reports to the server. Whatever goes wrong, a hook exits 0.
"""

import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from fleet.client import identity
from fleet.client.http import Api
from fleet.client.prepared import hand_over
from fleet.errors import Problem
from fleet.terminal import gates, hook_script, local, runtimes
from fleet.terminal.runtime import Event, Json, Runtime

UNBRIEFED = "Fleet Handoffs could not fetch your briefing in time. Run `fleet brief` to read it."
BINDING_SECONDS = 5


def run(words: list[str]) -> int:
    if len(words) < 3:
        print("Hooks run this. See `fleet install --help`.", file=sys.stderr)
        return 0 if words[:1] in (["-h"], ["--help"]) else 1
    with suppress(Exception):
        launched_by = os.environ.get("FLEET_HOME") if "FLEET_LAUNCHED" in os.environ else None
        os.environ["FLEET_HOME"] = words[0]
        output = output_for(words, is_for_another_home=launched_by not in (None, words[0]))
        if output:
            print(output, flush=True)
    os._exit(0)  # tearing the interpreter down takes longer than the rest


def output_for(words: list[str], is_for_another_home: bool) -> str:
    """Another home's agent has hooks of its own, and would be reported twice under its token."""
    _, name, hook, *rest = words
    runtime = runtimes.get(name)
    part = int(rest[0]) if rest else 1
    unanswered = os.environ.get("FLEET_HOOK_UNANSWERED")
    if unanswered:
        payload = json.loads(sys.stdin.buffer.read())
        return answer_from_files(runtime, hook, part, payload, unanswered)

    if is_for_another_home and not identity.bound_agent():
        return ""
    if is_being_launched(runtime, hook):
        await_binding()
    if identity.bound_agent():
        with suppress(OSError):  # the script cannot be written or run here
            hook_script.write()
            hand_over(words, identity.lineage())
    return respond(runtime, hook, part, json.loads(sys.stdin.buffer.read()))


def is_being_launched(runtime: Runtime, hook: str) -> bool:
    """A process that we start may fire its first hook before the worker has bound it."""
    is_ours = "FLEET_LAUNCHED" in os.environ and "FLEET_TOKEN" in os.environ
    return is_ours and runtime.event_of(hook) == Event.START


def await_binding() -> None:
    deadline = time.monotonic() + BINDING_SECONDS
    while not identity.bound_agent() and time.monotonic() < deadline:
        time.sleep(0.05)


def answer_from_files(runtime: Runtime, hook: str, part: int, payload: Json, bound: str) -> str:
    """Make do with what the worker left on this host."""
    report = runtime.report(hook, payload)
    has_lost_context = report["event"] == Event.START and report["source"] in ("compact", "clear")
    if report["event"] == runtime.briefs_on == Event.START:
        prepared = local.prepared_part(bound, part)
        if prepared or local.first_part(bound) or not has_lost_context:
            return prepared
        return runtime.output(hook, report, context=standby_briefing(bound, part))
    if has_lost_context and bound:
        local.mark_unbriefed(bound)
    if report["event"] == runtime.briefs_on and local.take_unbriefed_mark(bound):
        return runtime.output(hook, report, context=standby_briefing(bound, part))
    command = report.get("command")
    if not command or not bound:
        return runtime.output(hook, report)
    return runtime.output(hook, report, deny=denial_from_file(bound, command))


def denial_from_file(bound: str, command: str) -> str:
    agent = json.loads(local.identity_file(bound).read_text())["agent"]
    try:
        tripped = gates.matching_gates(gates.read_gates(agent), command)
    except (OSError, ValueError, TypeError, KeyError):
        return gates.UNREADABLE
    return gates.denial(tripped[0]) if tripped else ""


def standby_briefing(bound: str, part: int) -> str:
    text = local.standby_part(bound, part)
    return UNBRIEFED if part == 1 and not text else text


def respond(runtime: Runtime, hook: str, part: int, payload: Json) -> str:
    """Ask the server."""
    credential = identity.of_agent()
    if not credential:
        return ""
    report: Json = runtime.report(hook, payload) | {"part": part, **whereabouts(runtime)}
    if report["event"] == Event.PERMISSION:
        return runtime.output(hook, report)
    if report["event"] == Event.STATUS and "usage_key" not in report:
        return ""
    if credential.agent:
        note_on_this_host(credential, report)
    reply = tell(credential, report)
    if reply is None:
        bound = report["process"] if credential.agent else ""
        return answer_from_files(runtime, hook, part, payload, bound)
    return runtime.output(hook, report, reply["context"], reply["deny"])


def note_on_this_host(credential: identity.Credential, report: Json) -> None:
    """For a bound agent whose host cannot run the script: the server may not hear of this."""
    event = report["event"]
    is_work = event == Event.TOOL and not report["housekeeping"]
    if is_work or event in (Event.PROMPT, Event.TURN_END):
        local.leave_trail(report["process"], event)
    if event == Event.TURN_END:
        staged = Path(credential.worktree, ".fleet", "restart").glob(f"{credential.agent}.*.md")
        report["staged"] = any(staged)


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
    process = ""
    for key, argv in identity.lineage():
        if runtime.runs(argv):
            process = key
        elif process:
            break
    socket = os.environ.get("TMUX", "").rsplit(",", 2)[0]
    return {"process": process, "socket": socket, "pane": os.environ.get("TMUX_PANE", "")}
