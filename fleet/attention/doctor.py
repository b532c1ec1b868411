"""`fleet doctor`: what the console knows to be wrong, and then what each host finds."""

import shlex
import time
from collections.abc import Container, Iterator

from fleet import agents, dispatch, jobs
from fleet.attention import announcing, causes, needs, recovery_policy, review
from fleet.attention.alerts import checking, destinations
from fleet.diagnosis import Check, Verdict, check, summed_up
from fleet.errors import Problem
from fleet.models import Agent, Episode, Worker
from fleet.terminal.screen import PaneState

AGENTS_IN_A_JOB = 10  # a host's jobs run side by side
ANSWER_WITHIN = 10  # seconds, for all hosts together


def examine() -> Iterator[Check]:
    in_tmux = list(agents.awake_in_tmux().defer("binding__capture"))
    lost = needs.lost_workers()
    for host in sorted({*Worker.served_hosts(), *lost}):
        yield check(f"worker on {host}", lost[host].detail if host in lost else "")

    present = needs.present()
    stops = {agent: need for need in reversed(present) for agent in need.agents}
    unseen = review.present_causes([causes.unserved_panes, causes.unreadable_panes])
    blind = {cause.agent_id: cause.detail for cause in unseen.values()}
    checks = {
        agent: out_of_reach(agent, lost, blind.get(agent.pk, ""), stops.get(agent))
        for agent in in_tmux
    }
    checks |= ask_hosts([agent for agent in in_tmux if not checks[agent]])
    yield from filter(None, checks.values())
    yield from checking.examine()
    yield from advice()
    for need in present:
        if need.kind not in (needs.WORKER, needs.SOCKET, *Episode.DOWN):
            whom = announcing.listed([agent.name for agent in need.agents])
            yield hint(f"{need.kind} of {whom}", need.detail, need.outlook or need.url)


def advice() -> Iterator[Check]:
    """What leaves agents unprotected at night. `fleet status` says it too."""
    if not agents.awake_in_tmux().exists():
        return
    if not destinations.configured():
        mend = destinations.HOW_TO_ADD
        yield hint("alerts", "They go nowhere, so you learn of a stop only if you look.", mend)
    if not recovery_policy.policy_of(None).is_auto:
        problem = "It only alerts, so an agent stays stopped after a limit, an error or a crash."
        yield hint("recovery", problem, "fleet recovery auto")


def hint(subject: str, problem: str, mend: str) -> Check:
    """The service works as it should, so it is no failure."""
    return check(subject, problem, mend) | {"ok": True, "verdict": Verdict.HINT}


def out_of_reach(
    agent: Agent, lost_hosts: Container[str], blindness: str, need: needs.Need | None
) -> Check | None:
    subject = f"agent {agent}"
    if need and need.is_down:
        return check(subject, need.detail, need.outlook)
    if not agent.binding:
        flags = f"--runtime {agent.runtime} --worktree {shlex.quote(agent.worktree)}"
        mend = f"fleet launch {agent} {flags}, or adopt a pane with fleet agent bind"
        return check(subject, f"It is {agent.state}.", mend)
    if not agent.has_live_pane:
        return check(subject, f"It is {agent.state}.", Episode(agent=agent).way_back)
    if agent.host in lost_hosts:
        return check(subject, "No worker watches it.", f"Start the worker on {agent.host}.")
    if agent.socket and agent.socket.error:
        server = f"process {agent.binding.server_pid} on {agent.host}"
        mend = f"See that its tmux server, {server}, runs and is not suspended."
        return check(subject, agent.socket.error, mend)
    if blindness or agent.state == PaneState.UNKNOWN:  # the doctor does not wait for a redraw
        problem = blindness or "Its screen cannot be read."
        return check(subject, problem, f"Look at it: fleet attach {agent}")
    return None


def ask_hosts(reachable: list[Agent]) -> Iterator[tuple[Agent, Check]]:
    """Every job starts before any is awaited, and none waits in line for a tmux socket."""
    deadline = time.monotonic() + ANSWER_WITHIN
    started = [
        (batch, jobs.Examine([agent.pk for agent in batch]).start(batch[0].host))
        for batch in batches(reachable)
    ]
    for batch, job in started:
        job.refresh_from_db()  # it may have ended while another used up the time
        try:
            findings = dispatch.result_of(job, wait=deadline - time.monotonic())
        except Problem as failure:
            for agent in batch:
                yield agent, check(f"agent {agent}", failure.detail, "Look at the worker's log.")
        else:
            for agent in batch:
                yield agent, summed_up(f"agent {agent}", findings[agent.name])


def batches(reachable: list[Agent]) -> Iterator[list[Agent]]:
    for host in {agent.host for agent in reachable}:
        on_host = [agent for agent in reachable if agent.host == host]
        for start in range(0, len(on_host), AGENTS_IN_A_JOB):
            yield on_host[start : start + AGENTS_IN_A_JOB]
