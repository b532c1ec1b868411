import pytest

from handoffs.cycle import autopilot, policies
from handoffs.models import Handoff
from tests.support import rows

pytestmark = pytest.mark.both_stacks


def full_agent(percent, name=""):
    agent = rows.bound_agent(name)
    agent.session.change(context_percent=percent, prompts=1)
    return agent


def settings_of(operator, agent=""):
    found = operator.read("/autopilot", agent=agent)
    return found["mode"], found["threshold"], found["action"], found["form"]


def test_agents_that_cannot_start_starve_no_other(operator):
    operator.call("/autopilot", {"mode": "handoff"})
    for number in range(60):
        stuck = full_agent(99)
        if number % 2:
            stuck.binding.change(state="exited")
        else:
            operator.call("/autopilot", {"agent": stuck.name, "mode": "off"})
    waiting = full_agent(85)
    autopilot.start_waiting()
    assert [handoff.agent for handoff in Handoff.objects.all()] == [waiting]


def test_a_setting_changes_what_it_names_and_nothing_else(operator):
    operator.call("/autopilot", {"mode": "handoff", "action": "clear", "form": "extended"})
    operator.call("/autopilot", {"threshold": 60})
    operator.call("/autopilot", {"mode": "off"})
    operator.call("/autopilot", {"mode": "handoff"})
    assert settings_of(operator) == ("handoff", 60, "clear", "extended")
    assert operator.call("/autopilot", {}, 422)["code"] == "bad-setting"


def test_an_agent_follows_the_fleet_in_whatever_was_not_set_for_it(operator):
    agent = rows.bound_agent("own")
    operator.call("/autopilot", {"agent": "own", "threshold": 50})
    policies.pause(agent, "It loops.")
    operator.call("/autopilot", {"mode": "off", "threshold": 70})
    assert settings_of(operator, "own") == ("off", 50, "compact", "standard")
    operator.call("/autopilot", {"agent": "own", "mode": "inherit"})
    assert settings_of(operator, "own") == ("off", 70, "compact", "standard")


@pytest.mark.parametrize("mode_before", ["inherit", "off"])
def test_a_threshold_set_under_as_the_fleet_is_kept(operator, mode_before):
    rows.bound_agent("own")
    operator.call("/autopilot", {"agent": "own", "mode": mode_before})
    shown = {"agent": "own", "mode": "inherit", "threshold": "55%", "action": "compact"}
    operator.post("/autopilot/", shown)
    assert settings_of(operator, "own") == ("advise", 55, "compact", "standard")

    page = operator.page("/agents/own/controls/")
    assert '<option value="inherit" selected>' in page
    operator.post("/autopilot/", shown)  # as it stands
    operator.call("/autopilot", {"mode": "handoff"})
    assert settings_of(operator, "own") == ("handoff", 55, "compact", "standard")

    assert "Follow the fleet" in page
    operator.post("/autopilot/", shown | {"reset": "all"})
    assert settings_of(operator, "own") == ("handoff", 80, "compact", "standard")


def test_the_command_sets_a_threshold_without_a_mode(service):
    service.fleet("agent", "add", "tuned", "--runtime", "manual")

    def after(*words):
        found = service.fleet("autopilot", *words, "--agent", "tuned", "--json")
        return found["mode"], found["threshold"]

    assert after("--threshold", 60) == ("advise", 60)
    assert after("off") == ("off", 60)
    assert after("inherit", "--threshold", 70) == ("advise", 70)


def test_a_subagent_is_never_told_to_hand_off_and_its_parent_is(operator):
    operator.call("/autopilot", {"mode": "handoff"})
    agent = rows.Caller(full_agent(95))
    agent.event("status", usage_key="k", usage_percent=95)
    assert agent.event("tool-done", subagent=True)["context"] == ""
    told = agent.event("tool-done")["context"]
    assert told.startswith("[fleet] This is Fleet Handoffs")
    assert "Your context is 95% full" in told
    assert told.index("finish the edit in hand") < told.index("Write the snapshot")
    assert "goes on afterwards" in told


def test_advice_is_signed_and_says_that_the_work_goes_on(db):
    agent = rows.Caller(full_agent(95))
    told = agent.event("tool-done")["context"]
    assert told.startswith("[fleet] This is Fleet Handoffs")
    assert "The work goes on afterwards" in told


def test_a_compaction_that_overtakes_the_request_is_the_only_one(operator):
    operator.call("/autopilot", {"mode": "handoff"})
    agent = rows.Caller(full_agent(95))
    agent.event("status", usage_key="k", usage_percent=95)
    agent.event("start", source="compact")
    agent.event("compacted", source="auto")

    handoff = Handoff.objects.get()
    assert (handoff.state, handoff.reason, handoff.send.state) == (
        "cancelled",
        "overtaken",
        "cancelled",
    )
    assert [session.cause for session in agent.holder.sessions.order_by("pk")] == [
        "start",
        "unplanned",
    ]
