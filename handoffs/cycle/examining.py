"""For `fleet doctor`: whether an agent's context is read, its gates hold and autopilot can act."""

import shlex
import shutil
from contextlib import suppress

from fleet import clock, diagnosis
from fleet.agents.binding import env_of
from fleet.agents.hook_evidence import (
    REPORTS_WITHIN,
    give_a_turn,
    restart,
    written_at,
)
from fleet.diagnosis import Finding, Topic, Verdict
from fleet.install.installed import Installed, missing_program
from fleet.models import Agent, Binding, Job
from fleet.terminal.gates import gates_file, read_gates
from fleet.terminal.runtime import Event
from handoffs import jobs
from handoffs.actions import Action
from handoffs.cycle import policies, readings
from handoffs.memory import gates
from handoffs.models import Autopilot, Handoff
from handoffs.transcripts import pauses

NO_CONTEXT = "Its context is not read."
NO_GATES = "Its gates may not hold."
NO_AUTOPILOT = "Autopilot cannot act for it."


def examine(agent: Agent, settings: Installed, hooks: Finding) -> list[Finding]:
    assert agent.binding
    context = examine_context(agent, agent.binding, settings, hooks)
    return [
        context,
        examine_gates(agent, agent.binding, settings, hooks),
        examine_autopilot(agent, context),
    ]


def resting_on(other: Finding, topic: Topic, problem: str) -> Finding:
    """The mend is the other finding's."""
    evidence = f"Depends on its {other['topic']}."
    if other["verdict"] == Verdict.FAILED:
        return diagnosis.failed(topic, problem, evidence)
    return diagnosis.unproven(topic, evidence)


# Context


def examine_context(agent: Agent, binding: Binding, settings: Installed, hooks: Finding) -> Finding:
    runtime = agent.terminal
    percent = agent.session.context_percent if agent.session else None
    derived = figure_from_transcript(agent)
    if derived and diagnosis.works(hooks["verdict"]):
        return derived
    has_a_source = runtime.gives_context_share or (
        runtime.transcript_reader and pauses.is_on(agent)
    )
    if percent is None and not has_a_source and has_finished_a_turn(binding):
        evidence = f"{runtime.label} does not say how full it is, and its transcript has not told."
        return diagnosis.off(Topic.CONTEXT, evidence)
    if hooks["verdict"] == Verdict.FAILED:
        return resting_on(hooks, Topic.CONTEXT, NO_CONTEXT)
    if runtime.status_line_key and (trouble := status_line_trouble(agent, binding, settings)):
        return trouble
    if hooks["verdict"] == Verdict.UNPROVEN:
        return resting_on(hooks, Topic.CONTEXT, NO_CONTEXT)
    if percent is not None:
        return diagnosis.ok(Topic.CONTEXT, f"{percent:.0f}% full.")
    if agent.readings.filter(created_at__gt=binding.created_at).exclude(percent=None).exists():
        return diagnosis.ok(Topic.CONTEXT, "Its last context was read. This one has no figure yet.")
    if runtime.status_line_key or not has_finished_a_turn(binding):
        return diagnosis.unproven(Topic.CONTEXT, "No figure has come yet.", give_a_turn(agent))
    if not runtime.gives_context_share:
        evidence = "Its transcript holds no figure for this context yet."
        return diagnosis.unproven(Topic.CONTEXT, evidence, give_a_turn(agent))
    evidence = f"A turn has ended, and {runtime.label} gave no share of its context window."
    mend = f"Tell {runtime.label} the size of its model's window, in its own settings."
    return diagnosis.failed(Topic.CONTEXT, NO_CONTEXT, evidence, mend)


def figure_from_transcript(agent: Agent) -> Finding | None:
    session = agent.session
    if not session or not session.context_tokens:
        return None
    if readings.is_from_this_process(readings.last_by_runtime(agent), agent):
        return None
    if not agent.readings.filter(source=readings.Source.TRANSCRIPT).exists():
        return None
    if session.context_percent is not None:
        evidence = f"{session.context_percent:.0f}% full, by its transcript."
        return diagnosis.ok(Topic.CONTEXT, evidence)
    evidence = f"{session.context_tokens:,} tokens, by its transcript, in a window of unknown size."
    return diagnosis.ok(Topic.CONTEXT, evidence)


def status_line_trouble(agent: Agent, binding: Binding, settings: Installed) -> Finding | None:
    file = settings.with_status_line
    if not file:
        evidence = "It has no status line, which is what gives the figure."
        return diagnosis.failed(Topic.CONTEXT, NO_CONTEXT, evidence, settings.install_command())
    handler = settings.status_handler(file)
    if not handler or not handler.reports_here or missing_program(handler.program):
        evidence = f"The status line in {file.path} does not report to us."
        reinstall = settings.install_command()
        if file.project:  # an install for the user would not reach it
            reinstall = settings.command("install", file.project)
        return diagnosis.failed(Topic.CONTEXT, NO_CONTEXT, evidence, reinstall)

    prompted = binding.heard_at(Event.PROMPT)
    reported = binding.heard_at(Event.STATUS)
    if not prompted or not has_finished_a_turn(binding) or (reported and reported > prompted):
        return None
    if written_at(file) > prompted:
        evidence = "Its status line has not reported since its settings changed."
        return diagnosis.unproven(Topic.CONTEXT, evidence, give_a_turn(agent))
    evidence = "Its status line did not report in its last turn."
    mend = f"Remove any status line that a flag or a managed setting gives it. {restart(agent)}"
    return diagnosis.failed(Topic.CONTEXT, NO_CONTEXT, evidence, mend)


def has_finished_a_turn(binding: Binding) -> bool:
    """Its latest one, and long enough ago for a figure to have come."""
    prompted = binding.heard_at(Event.PROMPT)
    ended = binding.heard_at(Event.TURN_END)
    if not prompted or not ended:
        return False
    return prompted <= ended < clock.ago(REPORTS_WITHIN)


# Gates


def examine_gates(agent: Agent, binding: Binding, settings: Installed, hooks: Finding) -> Finding:
    count = len(gates.active(agent))
    trouble = gates_file_trouble(agent)
    if trouble:
        return trouble
    if not count:
        return diagnosis.off(Topic.GATES, "It has none.")
    if not diagnosis.works(hooks["verdict"]):
        return resting_on(hooks, Topic.GATES, NO_GATES)
    checked = binding.heard_at(Event.TOOL)
    if checked:
        evidence = f"{count} in force. A tool call was checked {clock.age(checked)} ago."
        return diagnosis.ok(Topic.GATES, evidence)
    run_a_command = f"fleet send {agent} 'Run the command: true'"
    if binding.heard_at(Event.TOOL_DONE):
        evidence = "Its tools have run, and the hook that checks them first has never reported."
        path = settings.with_our_hooks[0].path
        mend = f"Remove any matcher from that hook in {path}, and then: {run_a_command}"
        return diagnosis.failed(Topic.GATES, NO_GATES, evidence, mend)
    evidence = f"{count} in force, and it has called no tool yet."
    return diagnosis.unproven(Topic.GATES, evidence, f"Have it call one: {run_a_command}")


def gates_file_trouble(agent: Agent) -> Finding | None:
    """A hook goes by this file when the worker does not answer."""
    writing = Job.objects.filter(
        kind=jobs.WriteGates.kind,
        arguments__agent_id=agent.pk,
        state__in=(Job.State.PENDING, Job.State.RUNNING),
        created_at__gt=clock.ago(REPORTS_WITHIN),
    )
    if writing.exists():
        evidence = "A change is on its way to the host."
        return diagnosis.unproven(Topic.GATES, evidence, "Run `fleet doctor` again in a moment.")
    rules = gates.rules_of(agent)
    with suppress(ValueError):  # a file that cannot be parsed
        on_host = read_gates(agent.name)
        is_as_long = isinstance(on_host, list) and len(on_host) == len(rules)
        if is_as_long and all(rule in on_host for rule in rules):
            return None
    path = gates_file(agent.name)
    fault = "differs from its gates" if path.exists() else "is missing"
    evidence = f"{path}, which decides while the worker is down, {fault}."
    assert agent.binding
    mend = f"Have it written again: {agent.binding.bind_command}"
    return diagnosis.failed(Topic.GATES, NO_GATES, evidence, mend)


# Autopilot


def examine_autopilot(agent: Agent, context: Finding) -> Finding:
    setting, session = policies.policy(agent), agent.session
    if setting.mode == Autopilot.Mode.OFF:
        mend = f"To turn it on: fleet autopilot handoff --agent {agent}"
        return diagnosis.off(Topic.AUTOPILOT, "It is turned off.", mend)
    hands_off = setting.mode == Autopilot.Mode.HANDOFF
    if context["verdict"] == Verdict.OFF:
        evidence = "It has no figure to go by."
        mend = f"Run `fleet autopilot off --agent {agent}`, and request its handoffs yourself."
        return cannot_act(evidence, mend) if hands_off else diagnosis.off(Topic.AUTOPILOT, evidence)
    if hands_off and (fault := cannot_hand_off(agent, setting)):
        return fault
    if not diagnosis.works(context["verdict"]):
        return resting_on(context, Topic.AUTOPILOT, NO_AUTOPILOT)
    has_only_tokens = session and session.context_tokens and session.context_percent is None
    if has_only_tokens and not setting.threshold_tokens:
        evidence = "Its threshold is a percentage, and the size of its window is unknown."
        mend = f"Give one in tokens, such as: fleet autopilot --agent {agent} --threshold 150k"
        if hands_off:
            return cannot_act(evidence, mend)
        return diagnosis.off(Topic.AUTOPILOT, evidence, mend)
    if not hands_off:
        evidence = f"At {setting.acts_when} it advises the agent, and starts nothing itself."
        return diagnosis.ok(Topic.AUTOPILOT, evidence)

    attempts = agent.handoffs.filter(session=agent.session_id, automatic=True)
    if attempts.exists() and not Handoff.live(agent):
        evidence = "Its one attempt in this context has ended without a handoff."
        return cannot_act(evidence, f"fleet handoff request {agent} --action {setting.action}")
    evidence = f"At {setting.acts_when} it starts a {setting.action} handoff."
    own_limit = agent.terminal.compacts_itself_at
    if own_limit and not setting.threshold_tokens and setting.threshold >= own_limit:
        evidence += f" But unless told otherwise, {agent.terminal.label} compacts at {own_limit}%."
        mend = f"fleet autopilot --agent {agent} --threshold {policies.percent_ahead_of(own_limit)}"
        return diagnosis.unproven(Topic.AUTOPILOT, evidence, mend)
    return diagnosis.ok(Topic.AUTOPILOT, evidence)


def cannot_hand_off(agent: Agent, setting: Autopilot) -> Finding | None:
    if not Action.of(setting.action).keeps_process:
        usual = [agent.terminal.program, *agent.terminal.required_flags]
        mend = shlex.join(["fleet", "agent", "command", agent.name, "--", *usual])
        argv = agent.launch_commands.get(agent.runtime)
        if not argv:
            return cannot_act(f"A {setting.action} needs a launch command, and it has none.", mend)
        if not shutil.which(argv[0], path=env_of(agent).get("PATH")):
            evidence = f"A {setting.action} would run {argv[0]}, which is not on its PATH."
            return cannot_act(evidence, mend)
    if not setting.paused:
        return None
    mend = f"fleet autopilot {setting.mode} --agent {agent}"
    return diagnosis.failed(Topic.AUTOPILOT, "Autopilot is paused for it.", setting.paused, mend)


def cannot_act(evidence: str, mend: str) -> Finding:
    return diagnosis.failed(Topic.AUTOPILOT, NO_AUTOPILOT, evidence, mend)
