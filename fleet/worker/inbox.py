"""Applying the events that hooks leave on this host: in order, once, and however late.

A hook that still waits gets its answer from here, so nothing rests on the web server. An event's
effect and the name of its file are stored in one transaction, and only then is the file removed.
"""

import hashlib
import json
import logging
from contextlib import suppress
from functools import lru_cache

import psutil
from django.conf import settings
from django.db import InterfaceError, OperationalError, transaction

from fleet import agents, clock, events, extensions, right_of_way
from fleet.models import Agent, Binding
from fleet.reports import HostEvent, Reply
from fleet.terminal import mailbox, processes, runtimes
from fleet.terminal.mailbox import Letter
from fleet.terminal.payloads import LONGEST_NAME, Json, clean
from fleet.terminal.runtime import Event
from fleet.terminal.transcripts.reader import can_name_a_file
from fleet.text import one_line
from fleet.worker.binding import env_of

logger = logging.getLogger(__name__)
DATABASE_IS_AWAY = (OperationalError, InterfaceError)
PARTS_ARRIVE_WITHIN = 60  # seconds


def catch_up(agent: Agent) -> bool:
    """Apply all that the agent's hooks have said so far. True if `agent` is now out of date."""
    if not agent.binding or not mailbox.event_names(agent.binding.process_key):
        return False
    read_mail(agent.binding.process_key)
    return True


def current(agent_id: int) -> Agent:
    """The agent, with all that it has done up to this moment. Ask before anything is destroyed."""
    catch_up(agents.everyone().get(pk=agent_id))
    return agents.everyone().get(pk=agent_id)


def read_mail(bound: str) -> None:
    with mailbox.reading(bound), right_of_way.working_for(right_of_way.PERHAPS_A_SEND):
        letters = mailbox.letters_for(bound)
        try:
            take_all(bound, letters)
        except DATABASE_IS_AWAY:
            for letter in letters:  # they stay, for when it is back
                letter.leave_to_files()
            raise


def take_all(bound: str, letters: list[Letter]) -> None:
    for letter in without_the_applied(bound, letters):
        agent = agent_with(bound)
        if not agent or not agent.binding:
            letter.answer("")
        elif not letter.hook:  # its hook was killed while it wrote
            agent.change(worked_at=clock.ago(letter.age))  # in doubt, a snapshot is stale
        else:
            with right_of_way.working_for(agent.pk):
                take_or_note_failure(agent, agent.binding, letter)
        letter.discard()


def without_the_applied(bound: str, letters: list[Letter]) -> list[Letter]:
    """A worker may have died after it stored an event, and before it removed the file."""
    process = mailbox.process_with(bound)
    bindings = Binding.objects.filter(pid=process.pid, pid_started=process.started)
    applied = set(bindings.values_list("last_event", flat=True))
    for letter in letters:
        if letter.path.name in applied:
            letter.leave_to_files()
            letter.discard()
    return [letter for letter in letters if letter.path.name not in applied]


def agent_with(bound: str) -> Agent | None:
    process = mailbox.process_with(bound)
    found = agents.everyone().filter(binding__pid=process.pid, binding__pid_started=process.started)
    return max(found, key=lambda agent: agent.host == settings.FLEET_HOST, default=None)


def take_or_note_failure(agent: Agent, binding: Binding, letter: Letter) -> None:
    """One event that cannot be applied must not hold up those behind it."""
    try:
        take(agent, binding, letter)
    except DATABASE_IS_AWAY:
        raise
    except Exception as error:
        logger.error("The %s hook of %s failed", letter.hook, agent, exc_info=is_our_fault(error))
        letter.leave_to_files()
        cause = one_line(str(error).partition("\n")[0], 200)
        agent.change(worked_at=clock.ago(letter.age))  # in doubt, a snapshot is stale
        binding.change(hook_error=f"{letter.hook}: {type(error).__name__}: {cause}")
    else:
        if binding.hook_error.startswith(f"{letter.hook}:"):
            binding.change(hook_error="")


def is_our_fault(error: Exception) -> bool:
    return not isinstance(error, ValueError)


def take(agent: Agent, binding: Binding, letter: Letter) -> None:
    runtime = runtimes.get(letter.runtime)
    payload = letter.payload()
    if is_borrowed_hook(binding, letter):
        letter.answer("")
        return
    report = report_in(agent, binding, letter, json.loads(payload))
    if report["event"] == Event.PERMISSION:
        letter.answer(runtime.output(letter.hook, report))
        return
    event = HostEvent(
        **report,
        part=letter.part,
        process=binding.process_key if is_from_the_agent(binding, letter) else letter.speaker,
        happened_at=clock.ago(letter.age),
    )
    if needs_no_answer(agent, event):
        letter.answer(runtime.output(letter.hook, dict(event)))
    event.heard = letter.is_awaited()
    parts_seen = count_part(binding, event, payload)
    event.first = len(parts_seen["parts"]) == 1 if parts_seen else event.part == 1

    is_own = event.process == binding.process_key and event.event != Event.END
    replies = run_host_handlers(extensions.before_events, agent, event) if is_own else []
    replies.append(apply(agent, letter, event, parts_seen))
    if is_own:
        run_host_handlers(extensions.after_events, agent, event)
    reply = events.joined(replies)
    letter.answer(runtime.output(letter.hook, {}, reply.context, reply.deny))


def is_borrowed_hook(binding: Binding, letter: Letter) -> bool:
    """Some runtimes also run the hooks that they find in another runtime's settings."""
    if letter.runtime == binding.runtime:
        return False
    speaker = mailbox.process_with(letter.speaker).find()
    with suppress(psutil.Error):
        return bool(speaker and processes.is_runtime(speaker, runtimes.get(binding.runtime)))
    return False


def report_in(agent: Agent, binding: Binding, letter: Letter, payload: Json) -> Json:
    runtime = runtimes.get(letter.runtime)
    conversation = clean(payload.get("session_id"), LONGEST_NAME)
    if not payload.get("transcript_path") and can_name_a_file(conversation):
        env = mailbox.process_with(binding.process_key).environment() or env_of(agent)
        payload["transcript_path"] = runtime.transcript_of(conversation, env)
    return runtime.report(letter.hook, payload)


def needs_no_answer(agent: Agent, event: HostEvent) -> bool:
    """Such a hook may return at once, while its event is stored behind it."""
    if event.event in events.TOOL_EVENTS:
        return not any(may_answer(handler, agent, event) for handler in extensions.event_handlers)
    return event.event in (Event.TURN_END, Event.COMPACTED, Event.STATUS, Event.END)


def may_answer(handler: extensions.EventHandler, agent: Agent, event: HostEvent) -> bool:
    check = extensions.may_answer_tool.get(handler)
    return check is None or check(agent, event)


def count_part(binding: Binding, event: HostEvent, payload: bytes) -> Json | None:
    """Several hooks fetch one briefing, in any order. The first to arrive stands for the event."""
    runtime = runtimes.get(binding.runtime)
    is_own = event.process == binding.process_key
    if not is_own or event.event != runtime.briefs_on or runtime.briefing_parts == 1:
        return None
    seen = binding.parts_seen
    digest = hashlib.sha256(payload).hexdigest()
    moment = event.at.timestamp()
    is_same_event = seen.get("digest") == digest and moment - seen["at"] < PARTS_ARRIVE_WITHIN
    if is_same_event and event.part not in seen["parts"]:
        return {**seen, "parts": [*seen["parts"], event.part]}
    return {"digest": digest, "at": moment, "parts": [event.part]}


def run_host_handlers(
    handlers: list[extensions.EventHandler], agent: Agent, event: HostEvent
) -> list[Reply]:
    """They add to an event, so one that fails does not lose it."""
    replies = []
    for handler in handlers:
        try:
            replies.append(handler(agent, event) or Reply())
        except DATABASE_IS_AWAY:
            raise
        except Exception:
            logger.exception("%s failed for %s", handler.__name__, agent)
    return replies


def apply(agent: Agent, letter: Letter, event: HostEvent, parts_seen: Json | None) -> Reply:
    assert agent.binding
    with transaction.atomic():
        agent.lock()
        reply = events.receive(agent, event)
        is_lost = event.heard and reply != Reply() and not letter.is_awaited()
        if not is_lost:
            seen = parts_seen or agent.binding.parts_seen
            agent.binding.change(last_event=letter.path.name, parts_seen=seen)
            return reply
        transaction.set_rollback(True)
    # The hook gave up meanwhile. What it was to carry must be kept for a later one.
    event.heard = False
    return apply(agents.everyone().get(pk=agent.pk), letter, event, parts_seen)


def is_from_the_agent(binding: Binding, letter: Letter) -> bool:
    """A runtime that the agent started runs the same hooks, but is not the agent."""
    if letter.runtime != binding.runtime:
        return False
    if letter.speaker == binding.process_key:
        return True
    try:
        return speaks_for(letter.speaker, binding.process_key, binding.runtime)
    except psutil.Error:  # what a launcher starts lives as long as the launcher does
        return mailbox.process_with(binding.process_key).find() is None


@lru_cache(maxsize=4096)
def speaks_for(speaker: str, bound: str, runtime_name: str) -> bool:
    """A launcher and its child count as one. Another runtime has a shell above it."""
    process = mailbox.process_with(speaker).find()
    if not process:
        raise psutil.NoSuchProcess(0)
    runtime = runtimes.get(runtime_name)
    is_inside_a_runtime = False
    for ancestor in (process, *process.parents()):
        if processes.Process.of(ancestor).key == bound:
            return True
        if processes.is_runtime(ancestor, runtime):
            is_inside_a_runtime = True
        elif is_inside_a_runtime:
            return False
    return False
