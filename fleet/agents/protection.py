"""Whether a bound process runs our hooks, judged from its settings until one of them reports."""

from contextlib import suppress

from django.conf import settings

from fleet import agents
from fleet.agents import examining, hook_evidence, panes
from fleet.errors import Problem
from fleet.hooks import mailbox
from fleet.models import Agent, Binding
from fleet.terminal import confinement

Lack = Binding.Lack

judged: set[int] = set()  # ids of bindings


def judge(agent: Agent) -> None:
    """Once, but again for as long as it lacks what a person can give the running process."""
    binding = agent.binding
    if not binding or binding.hooked:
        return
    if binding.pk in judged and binding.unprotected not in Binding.MENDED_IN_PLACE:
        return
    judge_now(agent, binding)


def judge_now(agent: Agent, binding: Binding) -> None:
    judged.add(binding.pk)
    with suppress(Problem, OSError):  # `fleet doctor` says why its settings cannot be read
        lack = lack_of(agent, binding)
        if lack != binding.unprotected:
            binding.change({"hooked": False}, unprotected=lack)


def judge_all() -> None:
    for agent in agents.everyone().filter(binding__socket__host=settings.FLEET_HOST):
        judge(agent)


def lack_of(agent: Agent, binding: Binding) -> str:
    process = panes.process_of(binding).find()
    if process and not confinement.can_write_and_be_seen(process, mailbox.folder()):
        return Lack.WALLED
    installed = examining.settings_of(agent, binding)
    if not installed.with_our_hooks:
        return Lack.ABSENT
    if installed.runtime.hooks_turned_off(installed):
        return Lack.OFF
    written = min(map(hook_evidence.written_at, installed.with_our_hooks))
    if hook_evidence.started_before(panes.process_of(binding), written) and not binding.heard:
        return Lack.UNLOADED
    return Lack.UNTRUSTED if installed.runtime.hooks_not_accepted(installed) else ""
