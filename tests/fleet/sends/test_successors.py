"""An untyped prompt belongs to the agent, and reaches its next process. A command never does."""

import pytest

from fleet import agents, sends
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Send, Worker
from fleet.sends import delivery
from fleet.service import retirement
from tests.support import rows, until
from tests.support.panes import Fake

pytestmark = pytest.mark.both_stacks(nightly=True)
OPERATOR = Caller("operator", "operator")


def listed(service, agent):
    found = service.fleet("sends", "list", "--agent", agent.name, "--json")["items"]
    return [send["id"] for send in found]


def launch_again(service, agent):
    agent.allow_restart()
    service.api.post(f"/agents/{agent.name}/launch", {})


def bind_successor(agent, runtime):
    process = {"server_pid": 1, "server_started": 1, "pid": 0, "pid_started": 2, "pane": "%0"}
    binding = agent.bindings.create(socket=agent.socket, runtime=runtime, **process)
    agent.change(binding=binding, runtime=runtime)


def deliver_next(agent):
    worker = Worker.objects.create(pid=1, pid_started=1)
    delivery.deliver_next(agents.find(agent.name), worker, guard=lambda send: "")


def test_prompts_to_an_exited_agent_reach_it_in_order_once_it_is_launched_again(service):
    agent = Fake(service)
    agent.keys("C-d")
    agent.seen_as("exited")
    first = agent.send("first")
    command = agent.send("/clear", force=True)
    second = agent.send("second")
    service.send_is(first, "held")
    assert first["id"] in listed(service, agent)
    launch_again(service, agent)
    service.send_is(second, "delivered")
    assert not service.send_is(command, "failed")["typed"]
    assert agent.submitted() == ["first", "second"]


def test_a_waiting_prompt_outlasts_its_pane(service):
    agent = Fake(service)
    agent.say("spin")
    send = agent.send("later")
    until(lambda: service.api.get(f"/sends/{send['id']}")["reason"] == "busy")
    service.end_tmux(agent.socket)
    service.sockets.add(agent.socket)  # the launch starts a new server there
    agent.seen_as("gone")
    service.send_is(send, "held")
    launch_again(service, agent)
    service.send_is(send, "delivered")
    assert agent.submitted() == ["spin", "later"]


@pytest.mark.parametrize("action", ["restart", "sleep"])
def test_a_prompt_sent_during_a_handoff_follows_the_successors_resume_prompt(service, action):
    agent = Fake(service, hooks=True)
    agent.allow_restart()
    handoff = agent.begin(action)
    send = agent.send("for whoever comes next")
    agent.submit(handoff)
    service.handoff_is(handoff, "done", seconds=60)
    if action == "sleep":
        assert service.send_is(send, "held")["reason"] == "asleep"
        assert listed(service, agent) == [send["id"]]
        service.fleet("wake", agent.name)
    service.send_is(send, "delivered", seconds=60)
    resume, prompt = agent.submitted()
    assert resume.startswith("[fleet]")
    assert prompt == "for whoever comes next"


def test_only_untyped_prompts_survive_the_end_of_a_process(db):
    agent = rows.bound_agent()
    sends.submit(OPERATOR, agent, "typed").move("held", step=Send.Step.TYPING)
    sends.enqueue(agent, "[fleet] Write your snapshot.", "fleet", urgent=True)
    for text in ("/compact", "!ls", "/fleet-handoff clear", "a prompt"):
        sends.submit(OPERATOR, agent, text, force=True)
    agents.unbind(agent, "It was restarted.")
    assert [send.text for send in agent.sends.exclude(state="failed")] == ["a prompt"]


def test_between_two_processes_a_prompt_is_taken_and_listed_but_a_command_is_refused(db):
    agent = rows.bound_agent()
    agents.unbind(agent, "It was restarted.")
    send = sends.submit(OPERATOR, agent, "a prompt")
    assert list(sends.stuck()) == [send]
    with pytest.raises(Problem, match="no live pane"):
        sends.submit(OPERATOR, agent, "/clear", force=True)


def test_a_command_that_raced_with_the_end_of_its_process_does_not_reach_the_next(db):
    agent = rows.bound_agent()
    as_the_sender_saw_it = agents.find(agent.name)
    agents.unbind(agent, "It was restarted.")
    bind_successor(agent, "claude")
    sends.enqueue(as_the_sender_saw_it, "/compact", "fleet", urgent=True)
    deliver_next(agent)
    assert agent.sends.get().state == "failed"


def test_a_text_that_the_next_runtime_would_alter_fails_with_the_cause(db):
    agent = rows.bound_agent(runtime="codex")
    sends.submit(OPERATOR, agent, "a\ttab")
    agents.unbind(agent, "It was restarted.")
    bind_successor(agent, "claude")
    deliver_next(agent)
    send = agent.sends.get()
    assert (send.state, send.reason, send.typed) == ("failed", "text-unsafe", False)


def test_retiring_an_agent_that_has_no_process_ends_the_sends_that_wait_for_one(db):
    agent = rows.bound_agent()
    sends.submit(OPERATOR, agent, "a prompt")
    agents.unbind(agent, "It went to sleep.")
    retirement.retire(OPERATOR, agent)
    send = agent.sends.get()
    assert (send.state, send.detail) == ("failed", "The agent was retired.")
