"""Applying the events that hooks leave on this host: in order, once, and however late.

A hook that still waits gets its answer from here, so nothing rests on the web server. An event's
effect and the name of its file are stored in one transaction, and only then is the file removed.
"""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

import psutil
from django.db import InterfaceError, OperationalError, transaction

from adepts import worktrees as workpad_files
from fleet import clock
from fleet.agents import modes, worktrees
from fleet.agents.binding import env_of, share_conversation
from fleet.errors import first_line_of
from fleet.hooks import mailbox
from fleet.hooks.mailbox import Letter
from fleet.hooks.reports import HostEvent
from fleet.models import Agent, Binding, Revision
from fleet.presence import here
from fleet.quota import accounts, recording
from fleet.service import events, replies
from fleet.service.replies import Answer
from fleet.service.state import AgentState
from fleet.terminal import processes, runtimes
from fleet.terminal.payloads import LONGEST_NAME, Json, clean
from fleet.terminal.processes import UNREADABLE
from fleet.terminal.runtime import Event
from fleet.terminal.transcripts.reader import can_name_a_file
from fleet.text import one_line
from fleet.worker.following import Follower
from handoffs.briefing import receipts, tidying
from handoffs.briefing.composing import Briefing
from handoffs.briefing.files import prepare_briefing
from handoffs.cycle import contexts, early_snapshot, hooks, unreported
from handoffs.cycle import hook_files as files
from handoffs.domains import telling
from handoffs.domains.visits import Visits
from handoffs.snapshots import outbox

logger = logging.getLogger(__name__)
Result = TypeVar("Result")
DATABASE_IS_AWAY = (OperationalError, InterfaceError)
STATUS_SECONDS = 5  # in which a status line that says the same again is not stored
FACTS_FOR = {
    Event.PROMPT: ("masker", "turn", "episodes", "transcripts", "asks", "sends", "notes", "task"),
    Event.TURN_END: ("masker", "turn", "episodes", "transcripts", "asks", "pauses", "autopilot"),
}


def has_events(binding: Binding) -> bool:
    key = binding.process_key
    return bool(mailbox.event_names(key)) or mailbox.overflow_mark(key).exists()


def read(state: AgentState, follower: Follower, process_key: str) -> bool:
    """False if the process is no longer this agent's."""
    with mailbox.reading(process_key):
        waiting = {letter.path.name: letter for letter in mailbox.letters_for(process_key)}
        letters = list(waiting.values())
        try:
            while waiting:
                state.refresh(here.worker)
                binding = state.agent.binding
                if not binding or binding.process_key != process_key:
                    return False
                # One that a dead worker applied goes first, while the binding still names it.
                letter = waiting.pop(binding.last_event, None) or waiting.pop(next(iter(waiting)))
                if letter.part == 1:
                    take_or_note_failure(state, follower, binding, letter)
                    letter.discard()
                else:
                    letter.answer_with_its_part(is_the_agents=is_from(binding, letter))
            mailbox.report_overflow(process_key, lambda age: note_doubtful_work(state.agent, age))
        except DATABASE_IS_AWAY:
            for letter in letters:  # they stay, for when it is back
                letter.leave_to_files()
            raise
    return True


def take_or_note_failure(
    state: AgentState, follower: Follower, binding: Binding, letter: Letter
) -> None:
    """One event that cannot be applied must not hold up those behind it."""
    agent = state.agent
    if is_borrowed_hook(binding, letter):
        letter.answer("")
    elif letter.path.name == binding.last_event:  # a worker died before it removed the file
        letter.leave_to_files()
    elif not letter.hook:  # its hook was killed while it wrote
        note_doubtful_work(agent, letter.age)
    else:
        try:
            take(state, follower, letter)
        except DATABASE_IS_AWAY:
            raise
        except Exception as error:
            is_our_fault = not isinstance(error, ValueError)
            logger.error("The %s hook of %s failed", letter.hook, agent, exc_info=is_our_fault)
            letter.leave_to_files()
            state.forget()
            note_doubtful_work(agent, letter.age)
            cause = one_line(first_line_of(error), 200)
            binding.change(hook_error=f"{letter.hook}: {type(error).__name__}: {cause}")
        else:
            if binding.hook_error.startswith(f"{letter.hook}:"):
                binding.change(hook_error="")


def note_doubtful_work(agent: Agent, age: float) -> None:
    """An event was lost. In doubt, a snapshot from before it is stale."""
    agent.change(worked_at=max(filter(None, [clock.ago(age), agent.worked_at])))
    Revision.note(agent)


def take(state: AgentState, follower: Follower, letter: Letter) -> None:
    agent, binding = state.agent, state.agent.binding
    assert binding
    runtime = runtimes.get(letter.runtime)
    report = report_in(agent, binding, letter)
    if report["event"] == Event.PERMISSION:
        letter.answer(runtime.output(letter.hook, report))
        return
    is_own = is_from(binding, letter)
    event = HostEvent(
        **report,
        process=binding.process_key if is_own else letter.speaker,
        happened_at=clock.ago(letter.age),
        name=letter.path.name,
    )
    if replies.is_surely_empty(state, event):
        letter.answer(runtime.output(letter.hook, report))
    event.heard = letter.is_awaited()
    if says_nothing_new(state, event):
        return

    is_own = is_own and event.event != Event.END
    is_briefed = is_own and not event.subagent and hooks.wants_briefing(agent, event)
    remark = before_storing(state, follower, event, is_briefed) if is_own else ""

    def leave_answer(answer: Answer) -> bool:
        answer.add(remark)
        outputs = [runtime.output(letter.hook, {}, answer.context, answer.deny)]
        if is_own and event.event == runtime.briefs_on:
            later = answer.later_parts + [""] * runtime.briefing_parts
            outputs += [runtime.output(letter.hook, {}, text) for text in later]
        return letter.leave_answer(*outputs[: runtime.briefing_parts])

    try:
        answer = store(state, event, leave_answer)
    except Exception:
        letter.take_answer_back()
        raise
    if is_briefed and not event.heard:
        aside(state, receipts.record_fallback, state.agent)
    if is_briefed:
        aside(state, files.write_briefing_file, answer.briefing or Briefing(state.agent))
    letter.wake()
    if is_own:
        aside(state, modes.note_last_words, state.agent, event)
    if is_own and event.event in (Event.START, Event.PROMPT):
        aside(state, share_conversation, state.agent)
    if is_own and (event.event == Event.PROMPT or event.keeps_notes):
        aside(state, workpad_files.read_if_changed, state.agent, state.atlas and state.atlas.use)
    if event.event in (Event.START, Event.PROMPT, Event.TURN_END):
        follower.hurry()


def store(
    state: AgentState, event: HostEvent, leave_answer: Callable[[Answer], bool] = lambda _: True
) -> Answer:
    """The answer is on disk before the commit, so a hook finds it even if we die just after."""
    for fact in FACTS_FOR.get(event.event, ()):  # now, and not while other writers wait for us
        getattr(state, fact)
    with transaction.atomic():
        state.agent.lock()
        state.refresh(here.worker)
        answer = events.apply(state, event)
        if not event.heard or leave_answer(answer):
            return answer
        transaction.set_rollback(True)
    # The hook gave up meanwhile. What it was to carry must be kept for a later one.
    state.forget()
    event.heard = False
    return store(state, event)


def says_nothing_new(state: AgentState, event: HostEvent) -> bool:
    """A runtime runs its status line several times in each turn."""
    if event.event != Event.STATUS or not state.agent.binding or state.quota_news(event.quota):
        return False
    last = state.agent.binding.heard_at(Event.STATUS)
    is_known = not event.usage_key or (state.reading and state.reading.key == event.usage_key)
    return bool(is_known and last and last > clock.ago(STATUS_SECONDS))


# What touches the host, which no transaction may. Each part must bear repeating.


def before_storing(
    state: AgentState, follower: Follower, event: HostEvent, is_briefed: bool
) -> str:
    """Returns what the hook should be told of it."""
    kind = event.event
    if kind == Event.TOOL:
        aside(state, tidying.on_tool, state.agent, event)
    may_speak = kind in (Event.PROMPT, Event.TOOL_DONE) and event.heard
    if may_speak and not unreported.reports_compactions(state.agent):
        # A hook that follows a compaction closely carries the briefing.
        aside(state, follower.catch_up)
    news = state.quota_news(event.quota)
    if not all(recording.last_in_its_window(each, state.quota_shares) for each in news):
        aside(state, accounts.identify, state.agent)  # another window may mean another login
    if event.subagent:
        return ""
    if kind in (Event.TOOL_DONE, Event.TURN_END):
        aside(state, worktrees.follow, state.agent)
    if kind == Event.TOOL_DONE and state.visits:
        aside(state, look_at_domains, state.agent, state.visits, event)
    if kind == Event.PROMPT:
        aside(state, contexts.note_unannounced_process, state.agent, event)
    owes_briefing = hooks.carries_owed_briefing(state.agent, event)
    if kind in (Event.START, Event.COMPACTED) or is_briefed or owes_briefing:
        aside(state, follower.catch_up)  # a rescue is made of the entries that we have
    if kind == Event.TURN_END or is_briefed:  # a context can end in the middle of a turn
        aside(state, outbox.collect_from, state.agent)
    if kind == Event.TURN_END:
        aside(state, files.stage_answer, event, state.handoff)
    if may_speak and (news or replies.needs_early_snapshot(state)):
        event.may_stage = state.agent.terminal.may_stage(event.transcript_path)
    remark = ""
    may_have_written = kind in (Event.TOOL_DONE, Event.TURN_END) or is_briefed
    if may_have_written and state.early_snapshot and not state.handoff:
        asked = state.early_snapshot
        remark = aside(state, early_snapshot.collect_file, state.agent, asked, event) or ""
    if is_briefed:
        aside(state, files.probe_for_briefing, state.agent)
    if owes_briefing:  # it has to fit one hook, so the file that has the rest must be current
        aside(state, prepare_briefing, state.agent)
    return aside(state, files.check_staged_snapshot, event, state.handoff) or remark


def look_at_domains(agent: Agent, visits: Visits, event: HostEvent) -> None:
    """Most tool calls need none of this."""
    if visits.may_have_refreshed(event):
        visits.note_refreshed()
    if event.stages_task and visits.owes_notes:  # so that it can be asked within this turn
        outbox.collect_word_of_the_task(agent)
    if event.heard:
        untold = visits.untold(agent, event)
        event.introductions = {
            each.slug: telling.introduction(visits.atlas, each) for each in untold
        }


def aside(state: AgentState, step: Callable[..., Result], *arguments: object) -> Result | None:
    """It adds to an event, so its failure does not lose that."""
    try:
        return step(*arguments)
    except DATABASE_IS_AWAY:
        raise
    except Exception:
        logger.exception("%s failed", step.__name__)
        state.forget()  # it may hold what was rolled back
        return None


# Who speaks, and what they say


def report_in(agent: Agent, binding: Binding, letter: Letter) -> Json:
    runtime = runtimes.get(letter.runtime)
    payload = json.loads(letter.payload())
    conversation = clean(payload.get("session_id"), LONGEST_NAME)
    if not payload.get("transcript_path") and can_name_a_file(conversation):
        env = mailbox.process_with(binding.process_key).environment() or env_of(agent)
        payload["transcript_path"] = runtime.transcript_of(conversation, env)
    return runtime.report(letter.hook, payload)


def is_borrowed_hook(binding: Binding, letter: Letter) -> bool:
    """Some runtimes also run the hooks that they find in another runtime's settings."""
    if not letter.hook or letter.runtime == binding.runtime:
        return False
    speaker = mailbox.process_with(letter.speaker).find()
    with suppress(*UNREADABLE):
        return bool(speaker and processes.is_runtime(speaker, runtimes.get(binding.runtime)))
    return False


def is_from(binding: Binding, letter: Letter) -> bool:
    """A runtime that the agent started runs the same hooks, but is not the agent."""
    if letter.runtime != binding.runtime:
        return False
    if letter.speaker == binding.process_key:
        return True
    try:
        return speaks_for(letter.speaker, binding.process_key, binding.runtime)
    except UNREADABLE:  # what a launcher starts lives as long as the launcher does
        return not mailbox.process_with(binding.process_key).is_alive()


@lru_cache(maxsize=4096)
def speaks_for(speaker: str, bound: str, runtime_name: str) -> bool:
    """A launcher and its child count as one. Another runtime has a shell above it."""
    process = mailbox.process_with(speaker).find()
    if not process:
        raise psutil.NoSuchProcess(0)
    runtime = runtimes.get(runtime_name)
    is_inside_a_runtime = False
    for ancestor in (process, *processes.parents(process)):
        if processes.Process.of(ancestor).key == bound:
            return True
        if processes.is_runtime(ancestor, runtime):
            is_inside_a_runtime = True
        elif is_inside_a_runtime:
            return False
    return False
