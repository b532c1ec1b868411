"""A taker that is started for its transfer: another runtime, in the giver's worktree.

It gets the giver's variables, and none of its flags. Its powers are those of the command that an
operator has set for that runtime, or else those of the runtime's own settings.
"""

import re
from itertools import chain, count

from django.db.models import QuerySet

from fleet import agents, clock, jobs
from fleet.access import Caller
from fleet.agents import launching, recipes
from fleet.errors import Problem
from fleet.models import Agent, Episode, RecoveryPolicy, User
from fleet.terminal import runtimes
from handoffs import tasks
from handoffs.models import Autopilot, Transfer

LONGEST_STEM = 40


def add(caller: Caller, giver: Agent, runtime: str) -> Agent:
    """Call it in the transaction that begins the transfer. Nothing runs until the giver has stopped."""
    if not giver.worktree:
        raise Problem("bad-path", f"{giver} has no worktree in which another agent could start.")
    command_for(giver, runtime)
    name = free_name(giver, runtime)
    given = (name, runtime, giver.worktree, giver.host, giver.coordinator, giver.role)
    taker, _ = agents.register(caller, agents.Description(*given))
    taker.change(socket=giver.socket, repository=giver.repository)
    for policy in RecoveryPolicy.objects.filter(agent=giver):
        RecoveryPolicy.objects.create(agent=taker, mode=policy.mode)
    for autopilot in Autopilot.objects.filter(agent=giver):
        autopilot.pk, autopilot.agent, autopilot.paused = None, taker, ""
        autopilot.save()
    jobs.Describe(taker.pk).start(taker.host)
    return taker


def command_for(giver: Agent, name: str) -> list[str]:
    """By itself, the runtime would run outside whatever sandbox is round the giver."""
    runtime = runtimes.get(name)
    if name in giver.launch_commands:
        return list(giver.launch_commands[name])
    its_own = giver.launch_commands.get(giver.runtime, [])
    is_bare = not giver.is_manual and giver.terminal.runs(its_own)
    if is_bare and not giver.launch_doubt:
        return [runtime.program, *runtime.required_flags]
    detail = (
        f"{giver} may run in a sandbox, so an operator must say how to start {runtime.label} "
        f"for it: `fleet agent command {giver} --runtime {name} -- PROGRAM ARGS`."
    )
    raise Problem("no-launch-command", detail, 409)


def free_name(giver: Agent, runtime: str) -> str:
    stem = re.sub(rf"-{re.escape(giver.runtime)}(-\d+)?$", "", giver.name)[:LONGEST_STEM]
    names = chain([f"{stem}-{runtime}"], (f"{stem}-{runtime}-{number}" for number in count(2)))
    tables = (Agent.objects, User.objects)
    return next(n for n in names if not any(t.filter(name__iexact=n).exists() for t in tables))


def sharing_account(giver: Agent, runtime: str) -> list[Agent]:
    """The agents that have ever met a limit, and whose settings folder a new taker would use."""
    variables = filter(None, ["HOME", runtimes.get(runtime).folder_variable])
    folders = {name: giver.launch_env.get(name) for name in variables}
    others: QuerySet[Agent] = agents.everyone().filter(host=giver.host, runtime=runtime)
    once_limited = others.filter(retired_at=None, episodes__kind=Episode.Kind.LIMIT).distinct()
    return [
        each
        for each in once_limited
        if all(each.launch_env.get(n) == v for n, v in folders.items())
    ]


def start(transfer: Transfer, taker: Agent) -> None:
    """As a restart of the giver under that runtime would be started."""
    giver = agents.everyone().get(pk=transfer.giver_id or 0)
    giver.launch_commands |= {taker.runtime: command_for(giver, taker.runtime)}
    how = recipes.next_start(giver, taker.runtime)
    taker.change(
        launch_commands=giver.launch_commands,
        launch_env=giver.launch_env,
        command_given_at=clock.now(),
    )
    launching.launch(taker.pk, giver.socket_path, f"transfer-{transfer.pk}", watch=True, how=how)


def withdraw(taker: Agent) -> None:
    """Its transfer is off. One that runs stays, as an agent with nothing to do."""
    if not taker.binding and not taker.retired_at:
        taker.change(retired_at=clock.now())
        taker.close_session()
        tasks.drop_all(taker, "The agent was retired, since its transfer is off.")
        taker.tokens.filter(revoked_at=None).update(revoked_at=clock.now())
