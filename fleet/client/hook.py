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
from typing import Any

from fleet.client import identity
from fleet.client.http import Api
from fleet.client.prepared import hand_over
from fleet.errors import Problem
from fleet.home import setting
from fleet.hooks import host_files, script
from fleet.terminal import gates, runtimes, surroundings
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
    # A process that we start may fire its first hook before the worker has bound it.
    is_ours = "FLEET_LAUNCHED" in os.environ and "FLEET_TOKEN" in os.environ
    if is_ours and runtime.event_of(hook) == Event.START:
        deadline = time.monotonic() + BINDING_SECONDS
        while not identity.bound_agent() and time.monotonic() < deadline:
            time.sleep(0.05)
    if not identity.bound_agent():
        return respond(runtime, hook, part, json.loads(sys.stdin.buffer.read()))
    with suppress(OSError):
        script.write()
    lineage = identity.lineage()
    hand_over(words, lineage)
    # There is no script, and nothing can be written here. Its gates still hold.
    bound = next(key for key, _ in lineage if host_files.identity_file(key).exists())
    return answer_from_files(runtime, hook, part, json.loads(sys.stdin.buffer.read()), bound)


def answer_from_files(runtime: Runtime, hook: str, part: int, payload: Json, bound: str) -> str:
    """Make do with what the worker left on this host."""
    report = runtime.report(hook, payload)
    agent = json.loads(host_files.identity_file(bound).read_text())["agent"] if bound else ""
    if report["event"] == runtime.briefs_on:
        parts, is_due = host_files.read_fallback(agent)
        if runtime.briefs_on == Event.START:
            is_due = is_due or has_lost_context(report)
        else:
            is_due = awaits_briefing(runtime, bound, is_due)
        told = (parts or [UNBRIEFED])[part - 1 : part] if is_due else []
        if is_due and parts and part == 1:
            host_files.note_printed_fallback(agent, parts)
        return runtime.output(hook, report, context="".join(told))
    if not report.get("command") or not bound:
        return runtime.output(hook, report)
    try:
        tripped = gates.matching_gates(gates.read_gates(agent), report["command"])
    except (OSError, ValueError, TypeError, KeyError):
        return runtime.output(hook, report, deny=gates.UNREADABLE)
    return runtime.output(hook, report, deny=gates.denial(tripped[0]) if tripped else "")


def has_lost_context(report: Json) -> bool:
    return report["event"] == Event.START and report["source"] in ("compact", "clear")


def awaits_briefing(runtime: Runtime, bound: str, was_due: bool) -> bool:
    """For a runtime that is briefed with a prompt. What the worker has missed is in the mailbox."""
    from fleet.hooks import mailbox  # psutil is too slow to load for every hook

    for letter in reversed(mailbox.letters_for(bound)):
        if letter.runtime != runtime.name or letter.writer.find():  # that may be this hook
            continue
        event = runtime.event_of(letter.hook)
        if event == runtime.briefs_on:
            return False
        if event != Event.START:
            continue
        if has_lost_context(runtime.report(letter.hook, json.loads(letter.payload()))):
            return True
    return was_due


def respond(runtime: Runtime, hook: str, part: int, payload: Json) -> str:
    """Ask the server."""
    credential = identity.by_token()
    if not credential:
        return ""
    process = ""  # the nearest runtime above this hook, where a launcher and its child count as one
    for key, argv in identity.lineage():
        if runtime.runs(argv):
            process = key
        elif process:
            break
    socket = surroundings.own_socket()
    place = {"process": process, "socket": socket, "pane": os.environ.get("TMUX_PANE", "")}
    report: Json = runtime.report(hook, payload) | {"part": part, **place}
    if report["event"] == Event.PERMISSION:
        return runtime.output(hook, report)
    if report["event"] == Event.STATUS and "usage_key" not in report:
        return ""
    reply = tell(credential, report)
    if reply is None:
        return answer_from_files(runtime, hook, part, payload, bound="")
    return runtime.output(hook, report, reply["context"], reply["deny"])


def tell(credential: identity.Credential, report: Json) -> Json | None:
    """None if the server did not answer in time. The timer also covers a name lookup that hangs."""

    def give_up(*_: Any) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    if credential.url.startswith("http:"):  # http.client then skips TLS, half of its import time
        sys.modules["ssl"] = None  # type: ignore[assignment]
    import http.client  # noqa: F401  (loading it on a busy machine is not the server's delay)

    milliseconds = float(setting("FLEET_HOOK_MILLISECONDS") or 650)
    signal.setitimer(signal.ITIMER_REAL, milliseconds / 1000)
    try:
        return Api(credential.url, credential.token).post("/events", report)
    except (Problem, TimeoutError):
        return None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
