"""A snapshot before a usage limit, while the agent can still write one. Its context goes on.

It is asked for by a hook, so no idle agent is woken and no turn is cut short. Nothing waits for
the answer: once archived, it is the latest snapshot, which a transfer or a rescue carries.
"""

from collections.abc import Iterable
from contextlib import suppress

from django.conf import settings
from django.db import transaction

from fleet import clock
from fleet.errors import Problem
from fleet.hooks.reports import HookEvent, HostEvent
from fleet.models import Agent, QuotaWindow
from fleet.repo import staging
from fleet.terminal.transcripts.entries import Kind
from fleet.text.moments import span
from handoffs import snapshots
from handoffs.cycle import prompts, snapshot_request
from handoffs.cycle.preview import JUST_WRITTEN_SECONDS
from handoffs.formats import checks, parts, skills, structures
from handoffs.formats.compose import nonce_comment
from handoffs.models import EarlySnapshot, Entry
from handoffs.snapshots import grounding

AS_A_MESSAGE = (
    "You may not write files without asking, so write none for this. Give the whole snapshot as "
    "one message, with nothing round it. The service saves it."
)
WORK_ON = (
    "Then go on with your work in the same turn, at your usual pace. Your context is not ended, and "
    "nothing else is needed of you."
)


def unsaved_windows(agent: Agent) -> list[QuotaWindow]:
    """Those of its account that near their end, and for which it has not been asked."""
    if not agent.account_id:
        return []
    windows = QuotaWindow.open().filter(account=agent.account_id)
    unasked = windows.exclude(early_snapshots__agent=agent)
    return [window for window in unasked if window.is_nearly_full]


def awaited(agent: Agent) -> EarlySnapshot | None:
    return agent.early_snapshots.filter(is_awaited=True).first() if agent.account_id else None


def ask(agent: Agent, event: HostEvent, windows: list[QuotaWindow], beside: str) -> str:
    """Returns the request, unless it has to wait for another hook."""
    windows = [window for window in windows if window.is_nearly_full]
    if not windows or not event.is_heard or event.subagent:
        return ""
    may_write = bool(agent.worktree) and event.may_stage and not event.planning
    if not may_write and not snapshot_request.keeps_its_words(agent):  # we would not see it
        return ""
    nonce = prompts.new_nonce()
    text = request(agent, max(windows, key=lambda each: each.used_percent), nonce, may_write)
    if parts.size(parts.joined(beside, text)) > parts.PART_BYTES:
        return ""
    agent.early_snapshots.update(is_awaited=False)
    for window in windows:  # one snapshot serves them all
        agent.early_snapshots.create(window=window, nonce=nonce)
    return text


def request(agent: Agent, window: QuotaWindow, nonce: str, may_write: bool) -> str:
    left = span((window.resets_at - clock.now()).total_seconds())
    path = staging.staged_path(agent.worktree, agent.name)
    write = f"Write the snapshot to {path} with your file tool, in one go."
    return parts.joined(
        f"{skills.SIGNED} Your account has used {window.used_percent:.0f}% of its {window.label} "
        f"quota, which resets in {left}. If the limit stops you, another agent may have to carry "
        "on, so the service needs a snapshot while you can still write one: your account of the "
        "work. First finish the edit in hand.",
        f"{write if may_write else AS_A_MESSAGE} {WORK_ON}",
        snapshot_request.about_words(agent),
        snapshot_request.HOW_TO_WRITE,
        snapshot_request.blank_form(agent, structures.STANDARD, "", nonce),
    )


# Taking the answer, which touches the host


def collect_file(agent: Agent, asked: EarlySnapshot, event: HookEvent) -> str:
    """Returns what is wrong with a file that it has just written."""
    path = staging.staged_path(agent.worktree, agent.name)
    staged = staging.read(path, settings.FLEET_SNAPSHOT_BYTES)
    if not staged or clock.ago(staged.age) < asked.created_at:
        return ""
    try:
        archive(agent, asked, staged.content)
    except Problem as refusal:
        is_just_written = event.housekeeping and staged.age < JUST_WRITTEN_SECONDS
        advice = f"{skills.SIGNED} Your snapshot was not saved. Fix it, and go on. {refusal}"
        return advice if is_just_written else ""
    staging.remove_if_unchanged(path, staged.content)
    return ""


def collect_message(agent: Agent, asked: EarlySnapshot, entries: Iterable[Entry]) -> None:
    for entry in entries:
        if entry.kind == Kind.ANSWER and not entry.subagent and asked.nonce in entry.text:
            with suppress(Problem):  # it may only speak of its snapshot
                archive(agent, asked, snapshot_request.unfenced(entry.text).encode())


def archive(agent: Agent, asked: EarlySnapshot, content: bytes) -> None:
    document = snapshots.read(content, expecting_form=True)
    faults = [cause["message"] for cause in checks.errors(document)]
    if document.format not in structures.FORMS:
        faults.append("It does not follow the form.")
    if asked.nonce not in document.nonces:
        faults.append(f"Its last line must be {nonce_comment(asked.nonce)}.")
    if faults:
        raise Problem("not-a-snapshot", " ".join(faults))
    with transaction.atomic():
        agent.lock()
        requests = agent.early_snapshots.filter(nonce=asked.nonce, is_awaited=True)
        if not requests.update(is_awaited=False):  # it came as a file and as a message
            return
        snapshot = snapshots.store(agent, content, document)
    grounding.ground(snapshot)  # now, so that all that it does next shows as a change
