"""A threshold is a share of the window, or a number of tokens."""

import pytest

from fleet.errors import Problem
from fleet.terminal import runtimes
from handoffs.cycle import autopilot
from handoffs.formats import thresholds
from handoffs.formats.thresholds import Threshold
from handoffs.models import Handoff
from tests.support import rows

pytestmark = pytest.mark.both_stacks(nightly=True)


def threshold_of(operator, agent=""):
    found = operator.read("/autopilot", agent=agent)
    return found["threshold"], found["threshold_tokens"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((text, Threshold(percent=80)) for text in ("80", "80%", " 80 % ")),
        *((text, Threshold(tokens=200_000)) for text in ("200k", "200K", "200000", "0.2M")),
        *((text, Threshold(tokens=200_000)) for text in ("200,000", "200 000 tokens")),
        ("1234567", Threshold(tokens=1_234_567)),
    ],
)
def test_a_threshold_is_read_as_people_type_it(typed, meant):
    assert thresholds.parse(typed) == meant
    assert thresholds.parse(str(meant)) == meant


@pytest.mark.parametrize(
    "typed", ["", "0", "0.8", "101%", "200", "80 tokens", "100.000", "1,5k", "-5", "9999m", "lots"]
)
def test_a_doubtful_threshold_is_refused(typed):
    with pytest.raises(Problem, match="such as 200k"):
        thresholds.parse(typed)


@pytest.mark.parametrize("percent", [20, None])
def test_a_handoff_starts_at_so_many_tokens_whatever_the_window(operator, percent):
    operator.call("/autopilot", {"mode": "handoff", "threshold_tokens": 200_000})
    agent = rows.Caller(rows.bound_agent())
    agent.event("prompt")
    agent.event("status", usage_key="a", usage_percent=99, usage_tokens=199_999)
    assert not Handoff.objects.exists()
    agent.event("status", usage_key="b", usage_percent=percent, usage_tokens=200_000)
    assert Handoff.objects.get().automatic


def test_one_that_is_past_it_already_is_found_and_advice_names_the_tokens(operator):
    agent = rows.bound_agent()
    agent.session.change(context_tokens=250_000, prompts=1)
    operator.call("/autopilot", {"threshold_tokens": 200_000})
    assert "holds 250,000 tokens" in rows.Caller(agent).event("tool-done")["context"]
    operator.call("/autopilot", {"mode": "handoff"})
    autopilot.start_waiting()
    assert Handoff.objects.get().agent == agent


def test_the_two_kinds_are_one_setting(operator):
    rows.bound_agent("own")
    operator.call("/autopilot", {"agent": "own", "action": "clear"})
    operator.call("/autopilot", {"threshold_tokens": 200_000})
    operator.call("/autopilot", {"mode": "handoff"})
    assert threshold_of(operator) == threshold_of(operator, "own") == (80, 200_000)

    operator.call("/autopilot", {"agent": "own", "threshold": 60})
    assert threshold_of(operator, "own") == (60, None)
    operator.call("/autopilot", {"agent": "own", "threshold_tokens": 90_000})
    operator.call("/autopilot", {"threshold": 70})
    assert threshold_of(operator) == (70, None)
    assert threshold_of(operator, "own") == (60, 90_000)

    for refused in ({"threshold": 50, "threshold_tokens": 90_000}, {"threshold_tokens": 80}):
        assert operator.call("/autopilot", refused, 422)["code"] == "bad-setting"


def test_the_form_takes_tokens_and_sets_only_what_was_changed(operator):
    rows.bound_agent("own")
    shown = {"agent": "own", "mode": "inherit", "threshold": "80%", "action": "compact"}
    operator.post("/autopilot/", shown | {"threshold": "200k"})
    operator.call("/autopilot", {"action": "clear"})
    found = operator.read("/autopilot", agent="own")
    assert (found["threshold_tokens"], found["action"]) == (200_000, "clear")
    assert 'value="200k tokens"' in operator.page("/agents/own/controls/")

    refusal = operator.post("/autopilot/", shown | {"threshold": "lots"}).content.decode()
    assert "such as 200k" in refusal
    assert 'value="lots"' in refusal


def test_the_command_takes_either_kind(service):
    service.fleet("agent", "add", "counted", "--runtime", "manual")
    words = ["autopilot", "--agent", "counted", "--threshold"]
    assert "threshold: 200k tokens" in service.fleet(*words, "200k")
    assert (
        service.fleet("autopilot", "inherit", *words[1:], "lots", "--json", code=1)["code"]
        == "bad-setting"
    )
    assert service.api.get("/autopilot", agent="counted")["threshold_tokens"] == 200_000
    assert "threshold: 70%" in service.fleet(*words, "70%")


@pytest.mark.parametrize(
    ("runtime", "chosen", "starts"),
    [
        ("claude", {}, True),
        ("claude", {"threshold": 50}, False),
        ("claude", {"threshold_tokens": 500_000}, False),
        ("codex", {}, False),
    ],
)
def test_the_default_comes_before_a_runtime_compacts_a_large_window_by_itself(
    operator, runtime, chosen, starts
):
    operator.call("/autopilot", {"mode": "handoff", **chosen})
    agent = rows.bound_agent(runtime=runtime)
    agent.session.change(context_percent=18, context_tokens=179_999, prompts=1)
    autopilot.start_waiting()
    assert not Handoff.objects.exists()
    agent.session.change(context_tokens=180_000)
    autopilot.start_waiting()
    assert Handoff.objects.exists() == starts


def test_one_that_waited_for_room_starts_before_its_runtime_compacts_by_itself(operator):
    operator.call("/autopilot", {"mode": "handoff"})
    claude, gemini = rows.bound_agent(), rows.bound_agent(runtime="gemini")
    for agent in (claude, gemini):
        agent.session.change(context_percent=40, prompts=1)
    autopilot.start_waiting()
    assert [handoff.agent for handoff in Handoff.objects.all()] == [gemini]


def test_an_older_claude_codes_running_total_is_not_taken_for_its_context():
    last_call = {"input_tokens": 10, "cache_read_input_tokens": 59_990, "output_tokens": 5}
    window = {"used_percentage": 30, "total_input_tokens": 900_000, "current_usage": last_call}
    assert runtimes.get("claude").usage({"context_window": window}).tokens == 60_000
