"""Accounts' windows, from the status lines of agents on a fake machine."""

import json
import re

import pytest

from fleet.hooks import mailbox
from fleet.models import Account, Alert, QuotaShare, QuotaWindow
from fleet.service import periodic
from fleet.terminal import runtimes
from fleet.terminal.quota import QuotaReading
from fleet.worker.owner import Hooks
from handoffs.briefing.composing import Briefing
from handoffs.cycle import beginning
from handoffs.models import Handoff
from tests.fleet.worker.test_owner import answer_to, owner_of, statements
from tests.support import LAB
from tests.support.crew import Crew
from tests.support.documents import snapshot

pytestmark = pytest.mark.both_stacks
HOUR = 3600


@pytest.fixture
def crew(db):
    made = Crew()
    with made.patches:
        made.reset = made.now().timestamp() + 3 * HOUR
        sign_in(made.folder, "ana")
        yield made


def sign_in(home, who):
    account = {"accountUuid": who, "organizationUuid": "shop", "emailAddress": f"{who}@example.com"}
    home.mkdir(exist_ok=True)
    (home / ".claude.json").write_text(json.dumps({"oauthAccount": account}))


def status_line(hand, used, reset=None, window="five_hour"):
    limits = {window: {"used_percentage": used, "resets_at": reset or hand.crew.reset}}
    key = hand.process.key
    letter = mailbox.folder() / f"{key}.{hand.host.machine.new_process().key}"
    hand.write(letter, f"{json.dumps({'rate_limits': limits})}\n#fleet claude status 1 {key}\n")
    hand.wait(0.05)


def reports(hand, *figures, **more):
    status_line(hand, *figures, **more)
    hand.report()


def shown(operator, hand):
    quota = operator.read(f"/agents/{hand.name}")["quota"]
    return {each["window"]: each["used_percent"] for each in quota}


def told(hand, event="tool-done", **payload):
    answer = answer_to(hand, event, **payload)
    return json.loads(answer)["hookSpecificOutput"]["additionalContext"] if answer else ""


def nonce_in(request):
    return re.search(r"snapshot-nonce: (\w+)", request)[1]


def test_an_account_is_a_login_in_a_settings_folder(crew, operator):
    sign_in(crew.folder / "other", "ana")
    home = {"HOME": str(crew.folder)}
    one, two = crew.add("one"), crew.add("two")
    moved = crew.add("moved", launch_env=home | {"CLAUDE_CONFIG_DIR": str(crew.folder / "other")})
    keyed = crew.add("keyed", launch_env=home | {"ANTHROPIC_API_KEY": "hunter2-hunter2"})
    crew.run()
    reports(one, 40)
    reports(one, 7, crew.reset + 99 * HOUR, window="seven_day")

    assert shown(operator, two) == {"five_hour": 40, "seven_day": 7}
    assert shown(operator, moved) == shown(operator, keyed) == {}
    assert "hunter2" not in str(list(Account.objects.values()))
    listed = {each["name"]: len(each["quota"]) for each in operator.read("/agents")["items"]}
    assert listed == {"one": 2, "two": 2, "moved": 0, "keyed": 0}

    sign_in(crew.folder, "bo")
    reports(one, 3, crew.reset + HOUR)
    assert (shown(operator, one), shown(operator, two)["five_hour"]) == ({"five_hour": 3}, 40)


def test_stale_and_late_readings_do_not_take_a_window_back(crew, operator):
    busy, idle = crew.add("busy"), crew.add("idle")
    for hand, used, jitter in [(idle, 20, 0), (busy, 60, 2), (idle, 20, 0), (idle, 58, -3)]:
        reports(hand, used, crew.reset + jitter)
    reports(busy, 59)
    assert shown(operator, idle) == {"five_hour": 60}

    reports(busy, 2, crew.reset + HOUR)  # the provider has reset it early
    reports(idle, 59)
    reports(crew.add("adopted"), 61)
    assert shown(operator, idle) == {"five_hour": 2}


def test_a_larger_plan_shows_at_once_whatever_idle_agents_repeat(crew, operator):
    busy, idle = crew.add("busy"), crew.add("idle")
    for hand, used in [(idle, 80), (busy, 85), (busy, 21), (idle, 80)]:
        reports(hand, used)
    assert shown(operator, idle) == {"five_hour": 21}


def test_a_window_that_was_reset_is_history_until_retention_ends(crew, operator, settings):
    hand = crew.add("one")
    reports(hand, 95)
    crew.wait(3 * HOUR + 1)
    reports(hand, 95)
    assert shown(operator, hand) == {}
    assert operator.read("/status")["accounts"] == []
    assert "95%" not in operator.page("/")
    assert "Earlier windows" in operator.page("/usage/")
    assert told(hand) == ""

    crew.wait(settings.FLEET_RETENTION_DAYS * 24 * HOUR)
    periodic.apply_retention()
    assert not QuotaWindow.objects.exists()
    assert not QuotaShare.objects.exists()


def test_pages_say_who_used_a_window_and_what_was_used_elsewhere(crew, operator):
    one, two = crew.add("one"), crew.add("two")
    for hand, used in [(one, 10), (one, 30), (two, 35), (one, 36)]:
        reports(hand, used)
    crew.wait(HOUR)
    reports(two, 50)

    [account] = operator.read("/status")["accounts"]
    [window] = account["windows"]
    assert (account["name"], account["agents"]) == ("Claude Code (ana@example.com)", ["one", "two"])
    assert [tuple(share.values()) for share in window["shares"]] == [("one", 21), ("two", 5)]
    assert window["other_percent"] == 24
    assert re.search(r"5-hour.*50% <small>resets .*in 1 h", operator.page("/"), re.DOTALL)
    page = operator.page("/usage/")
    assert page.index("one 21%") < page.index("Tokens, at list prices")


def test_one_alert_for_each_account_and_window(crew):
    one, two = crew.add("one"), crew.add("two")
    for hand, used in [(one, 89), (two, 89), (two, 91), (one, 93), (two, 97)]:
        reports(hand, used)
    assert Alert.objects.get().message == (
        "Claude Code (ana@example.com) has used 91% of its 5-hour quota, which resets in 2 h. "
        "It serves one, two."
    )
    crew.wait(4 * HOUR)
    reports(one, 92, crew.reset + 5 * HOUR)
    assert Alert.objects.count() == 2


def test_a_repeated_reading_costs_no_query_and_a_subscribers_tool_call_none_more(crew):
    hand = crew.add("one")
    for _ in range(2):
        reports(hand, 50)
        told(hand)

    def cost():
        made = statements(lambda: owner_of(hand).handle(Hooks(hand.process.key)))
        return [word for word in made if word != "check"]

    status_line(hand, 50)
    assert cost() == []
    hand.hook("tool-done")
    assert cost() == ["UPDATE", "UPDATE"]


@pytest.mark.parametrize("used", [None, "87", -1, float("nan"), [1]])
def test_an_absurd_figure_is_no_reading(used):
    limits = {"five_hour": {"used_percentage": used, "resets_at": 1798877527}, "other": 5}
    assert runtimes.get("claude").quota({"rate_limits": limits}) == []


def test_codex_names_a_window_by_its_length_and_its_login_by_its_account(tmp_path):
    codex = runtimes.get("codex")
    [reading] = codex.quota({"transcript_path": str(LAB / "transcripts/codex-subagent.jsonl")})
    assert reading._replace(written_at=None) == QuotaReading("five_hour", 12.5, 1798272000)

    (tmp_path / "auth.json").write_text('{"tokens": {"account_id": "7", "access_token": "x"}}')
    assert codex.login({}, lambda _: tmp_path / "auth.json") == ("7", "")


# The snapshot before the limit


def test_a_working_agent_is_asked_once_and_an_idle_one_is_left_alone(crew):
    busy, idle = crew.add("busy"), crew.add("idle")
    crew.run()
    reports(busy, 89)
    assert told(busy) == ""
    reports(busy, 90)
    reports(busy, 94, crew.reset + 99 * HOUR, window="seven_day")
    assert told(busy, agent_id="helper") == ""

    request = told(busy)
    assert request.startswith("[fleet] This is Fleet Handoffs")
    assert "94% of its weekly quota" in request
    assert ".fleet/restart/busy.md" in request
    reports(busy, 96)
    assert told(busy) == ""
    crew.run()
    assert busy.submitted == idle.submitted == []
    assert not Handoff.objects.exists()
    assert "snapshot-nonce" in told(idle, "prompt", prompt="Fix the cart.")


def test_a_transfer_at_the_limit_carries_it_with_what_came_after(crew):
    giver, taker = crew.add("giver"), crew.add("taker", worktree="shop")
    giver.is_asked("Fix the cart.")
    reports(giver, 92)
    session = giver.agent.session_id
    giver.stage(snapshot(nonce_in(told(giver)), big_picture="The cart is half mended."))
    assert told(giver) == ""
    assert giver.agent.session_id == session
    giver.meets_limit("Now round the totals.")

    crew.finished(giver, taker)
    assert "The cart is half mended." in taker.told[-1]
    assert "Now round the totals." in taker.told[-1]


def test_a_rescue_has_it_and_says_that_work_followed(crew):
    hand = crew.add("one")
    hand.is_asked("Fix the cart.")
    reports(hand, 92)
    hand.stage(snapshot(nonce_in(told(hand)), big_picture="The cart is half mended."))
    hand.is_asked("Now round the totals.")
    answer_to(hand, "start", source="clear")

    text = Briefing(hand.agent).text()
    assert "The cart is half mended." in text
    assert "Now round the totals." in text
    assert "whatever you did after it is not in it" in text


def test_a_faulty_one_is_not_archived_and_its_agent_is_told_why(crew):
    hand = crew.add("one")
    reports(hand, 92)
    nonce = nonce_in(told(hand))
    hand.stage(snapshot("0" * 24))
    write = {"file_path": ".fleet/restart/one.md"}
    said = told(hand, tool_name="Write", tool_input=write, cwd=hand.agent.worktree)
    assert "was not saved" in said
    assert nonce in said
    assert not hand.agent.snapshots.exists()


def test_no_request_comes_in_a_handoff_at_a_limit_or_with_autopilot_off(crew, operator):
    handing, off, late = crew.add("handing"), crew.add("off"), crew.add("late")
    operator.call("/autopilot", {"agent": "off", "mode": "off"})
    crew.run()
    beginning.begin(handing.agent, "compact")
    reports(late, 95)
    assert told(handing) == told(off) == ""
    reports(late, 100)
    assert told(late) == ""
