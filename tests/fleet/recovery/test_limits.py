"""A subscriber's limit: the runtime's own notices, who goes on after the reset, and what waits."""

import json

import pytest

from fleet import attention
from fleet.agents import panes
from fleet.attention import announcing, limit_notices, recovery_policy, recovery_prompts
from fleet.models import Account, Alert, AuditEntry, Episode, Send
from fleet.terminal import runtimes
from fleet.terminal.runtime import Stop
from fleet.terminal.screen import Screen
from handoffs.models import Word
from handoffs.transfers import settling
from tests.support import LAB
from tests.support.crew import OPERATOR, Crew

HOUR = 3600
WEEK = 7 * 24 * HOUR
TASK = "Round every total to whole cents."
ITS_OWN_PROMPT = (
    "Your claude.ai usage limit has reset. Continue the task you were working on when the limit "
    "was reached; do not repeat work that is already complete."
)
CLAUDE = runtimes.get("claude")
either_notice = pytest.mark.parametrize("notice", ["countdown", "menu"])


@pytest.fixture
def crew(db):
    crew = Crew()
    with crew.patches:
        recovery_policy.configure(OPERATOR, None, "auto")
        yield crew


@pytest.fixture
def hand(crew):
    return crew.add("cart")


def is_watched(hand):
    binding = hand.agent.binding
    panes.record(binding, panes.look(binding))


def meets_limit(hand, notice="", seconds=HOUR):
    hand.meets_limit(TASK, seconds)
    hand.limit, hand.limit_notice = None, notice
    is_watched(hand)
    hand.crew.time_passes(3)


def screen_of(name):
    return (LAB / f"screens/claude/{name}.ansi").read_text()


@pytest.mark.guarantee(2)
def test_only_the_limits_own_screens_are_read_as_its_notices():
    read = {
        path.stem: runtimes.get(path.parent.name).read(Screen(path.read_text())).limit_notice
        for path in (LAB / "screens").glob("*/*.ansi")
    }
    assert {name: notice for name, notice in read.items() if notice} == {
        "limit-countdown-w44": "countdown",
        "limit-countdown-w80": "countdown",
        "limit-countdown-with-draft-w80": "countdown",
        "limit-menu-w80": "menu",
        "api-retry-429-w80": "retry",
        "limit-retry-esc-again-w80": "confirmation",
    }
    menu = (LAB / "screens/claude/limit-menu-w80.txt").read_text()
    reworded = menu.replace("Stop and wait for limit to reset", "Buy more")
    quoted = menu + screen_of("dialog-permission-bash-w80")
    for other in (reworded, quoted):
        reading = CLAUDE.read(Screen(other))
        assert (reading.state, reading.limit_notice) == ("dialog", None)


def test_the_reset_is_the_transcripts_to_the_second(tmp_path):
    said = "You've hit your 5-hour limit · resets 6:50pm (UTC)"
    line = {"isApiErrorMessage": True, "message": {"content": [{"text": said}]}}
    file = tmp_path / "conversation.jsonl"
    file.write_text(json.dumps(line | {"quotaLimits": {"resetsAt": 1798915819}}) + "\n")
    hook = {"error": "rate_limit", "last_assistant_message": said, "transcript_path": str(file)}

    assert CLAUDE.stop_reported("StopFailure", hook).resets_at == 1798915819


@either_notice
def test_a_notice_is_one_limit_and_no_dialog_and_is_left_alone_before_the_reset(crew, hand, notice):
    meets_limit(hand, notice)
    crew.time_passes(HOUR - 60)

    assert [each.kind for each in Episode.objects.all()] == ["limit"]
    assert hand.keys_at_a_notice == []


def test_a_runtime_that_goes_on_by_itself_gets_no_prompt_of_ours(crew, hand):
    meets_limit(hand, "countdown")
    assert "goes on by itself" in Episode.open().get().outlook
    crew.time_passes(HOUR + 90)

    hand.limit_notice = ""
    hand.hook("prompt", prompt=ITS_OWN_PROMPT)
    hand.hook("turn-end")
    crew.time_passes(HOUR)

    assert hand.submitted == [TASK] and hand.keys_at_a_notice == []
    assert Episode.objects.get().resolution == "It is working again."
    assert Word.objects.count() == 1  # nobody said the runtime's prompt


def test_a_runtime_that_gives_up_its_countdown_gets_our_prompt_and_no_key(crew, hand):
    meets_limit(hand, "countdown")
    crew.time_passes(HOUR + 30)

    hand.limit_notice = ""  # or it asks for Enter, as after the host has slept
    is_watched(hand)
    crew.time_passes(10)

    assert hand.submitted == [TASK, recovery_prompts.AFTER_A_LIMIT]
    assert not AuditEntry.objects.filter(what=limit_notices.AUDITED_AS).exists()


@pytest.mark.guarantee(2)
@pytest.mark.both_stacks
@either_notice
def test_a_notice_that_outlasts_the_reset_gets_one_escape_and_then_our_prompt(crew, hand, notice):
    meets_limit(hand, notice)
    crew.time_passes(HOUR + 200)
    crew.time_passes(HOUR)

    assert hand.keys_at_a_notice == ["Escape"]
    assert hand.submitted == [TASK, recovery_prompts.AFTER_A_LIMIT]
    assert notice in AuditEntry.objects.get(what=limit_notices.AUDITED_AS).detail


@pytest.mark.guarantee(2)
@pytest.mark.parametrize("obstacle", ["dismissed", "never reported", "draft", "another dialog"])
def test_no_escape_goes_without_an_open_limit_and_its_bare_notice(crew, hand, obstacle):
    if obstacle != "never reported":
        meets_limit(hand)
    if obstacle == "dismissed":
        attention.dismiss(OPERATOR, Episode.open().get())
    hand.dialog = obstacle == "another dialog"
    hand.composer = "half a thought" if obstacle == "draft" else ""
    hand.limit_notice = {"draft": "countdown", "another dialog": ""}.get(obstacle, "menu")
    hand.press = lambda key, times: pytest.fail(f"{key} was pressed")
    is_watched(hand)
    hand.send("Are you back?")
    crew.time_passes(2 * HOUR)

    assert hand.pasted == []
    assert Episode.open().filter(kind="dialog").exists() == (obstacle != "draft")


@pytest.mark.guarantee(2)
def test_a_notice_that_ignores_escape_is_not_hammered(crew, hand):
    meets_limit(hand, "menu")
    hand.press = lambda key, times: hand.keys_at_a_notice.append(key) or True
    crew.time_passes(HOUR)
    assert hand.keys_at_a_notice == ["Escape"]

    for _ in range(6):
        crew.time_passes(60)
    assert hand.keys_at_a_notice == ["Escape"] * limit_notices.MOST_PRESSES


@either_notice
def test_the_notice_is_closed_before_the_work_moves(crew, hand, notice):
    spare = crew.add("spare")
    recovery_policy.configure(OPERATOR, None, "auto", "spare")
    closed_first = []
    spare.at_each_prompt = lambda *_: closed_first.append(not hand.limit_notice)

    meets_limit(hand, notice)
    crew.time_passes(2 * HOUR)

    assert closed_first == [True] and hand.keys_at_a_notice == ["Escape"]
    assert hand.submitted == [TASK] and not Episode.open().exists()


def test_the_work_stays_while_a_countdown_cannot_be_cancelled(crew, hand):
    spare = crew.add("spare")
    meets_limit(hand, "countdown")
    hand.composer = "half a thought"
    transfer = crew.transfer(hand, spare)
    crew.run()
    transfer.refresh_from_db()
    assert (transfer.reason, spare.submitted) == ("giver-waits", [])

    hand.composer = ""
    crew.run()
    assert len(spare.submitted) == 1 and hand.keys_at_a_notice == ["Escape"]


@pytest.mark.parametrize("mode", ["auto", "alert"])
def test_after_a_cancelled_transfer_we_go_on_in_the_countdowns_place(crew, hand, mode):
    recovery_policy.configure(OPERATOR, None, mode)
    spare = crew.add("spare")
    meets_limit(hand, "countdown")
    transfer = crew.transfer(hand, spare)
    crew.run(until=lambda: not hand.limit_notice)
    transfer.refresh_from_db()
    settling.cancel(OPERATOR, transfer)
    crew.time_passes(HOUR)

    assert hand.submitted == [TASK, recovery_prompts.AFTER_A_LIMIT]
    assert spare.submitted == []


@pytest.mark.parametrize("notice", ["", "menu"])
@pytest.mark.parametrize("mode", ["auto", "alert"])
def test_sends_wait_out_a_limit_in_order_and_say_why(crew, hand, mode, notice):
    recovery_policy.configure(OPERATOR, None, mode)
    meets_limit(hand, notice, WEEK)
    first = hand.send("First the cart.")
    hand.send("Then the refunds.")
    crew.time_passes(WEEK - 60)
    first.refresh_from_db()
    assert first.state == "queued" and "usage limit" in first.detail
    assert Episode.open().get().outlook.endswith("2 sends wait.")
    assert hand.submitted == [TASK]

    for _ in range(3):
        crew.time_passes(60)

    ours = [recovery_prompts.AFTER_A_LIMIT] if mode == "auto" else []
    assert hand.submitted == [TASK, *ours, "First the cart.", "Then the refunds."]


@pytest.mark.parametrize("notice", ["", "countdown"])
def test_dismissing_a_limit_lets_its_sends_go(crew, hand, notice):
    meets_limit(hand, notice)
    hand.send("I have bought more.")
    crew.run()
    attention.dismiss(OPERATOR, Episode.open().get())
    crew.run()

    assert hand.submitted == [TASK, "I have bought more."]


def test_a_send_is_not_typed_into_a_limit_whose_report_is_late(crew, hand):
    hand.hook("prompt", prompt=TASK)
    hand.is_busy = True
    is_watched(hand)
    hand.send("Then the refunds.")
    crew.time_passes(10)

    hand.is_busy = False
    crew.run()
    hand.hook("turn-end", stop=Stop(True, "Try again in 1 hour."))
    crew.time_passes(10)

    assert hand.submitted == []


def test_a_send_waits_as_long_as_the_agent_works(crew, hand):
    hand.hook("prompt", prompt=TASK)
    hand.is_busy = True
    is_watched(hand)
    send = hand.send("Then the refunds.")
    for _ in range(6):
        hand.hook("tool")
        crew.time_passes(HOUR / 2)
    assert Send.objects.get(pk=send.pk).state == "queued"

    crew.time_passes(HOUR)
    assert Send.objects.get(pk=send.pk).state == "expired"


def test_sends_that_waited_over_a_crash_follow_the_resume_prompt(crew, hand):
    hand.hook("prompt", prompt=TASK)
    hand.is_busy = True
    is_watched(hand)
    hand.send("Then the refunds.")
    crew.time_passes(10)

    hand.is_busy = False
    hand.crashes()
    for _ in range(4):
        crew.time_passes(10)

    assert hand.submitted == [recovery_prompts.STARTED_AFRESH, "Then the refunds."]


def alerts(crew):
    crew.time_passes(30)
    announcing.announce()
    return list(Alert.objects.order_by("pk").values_list("message", flat=True))


def test_each_accounts_limit_has_its_own_alert(crew):
    work, home = (Account.objects.create(runtime="claude", login=name) for name in ("w", "h"))
    for name, account in [("cart", work), ("blog", home), ("refunds", work)]:
        meets_limit(crew.add(name, account=account))
    assert [said.partition(" hit")[0] for said in alerts(crew)] == ["2 agents", "blog"]

    meets_limit(crew.add("photos", account=home))
    assert alerts(crew)[1].startswith("2 agents hit a usage limit: blog, photos.")


def test_a_weekly_limit_soon_after_another_has_its_own_alert(crew, hand):
    others = [crew.add("refunds"), crew.add("search")]
    for each in (hand, others[0]):
        meets_limit(each)
    [shared] = alerts(crew)
    assert shared.startswith("2 agents hit a usage limit: cart, refunds.")

    meets_limit(hand, seconds=WEEK)
    assert alerts(crew)[0] == shared
    meets_limit(others[1], seconds=WEEK)

    earlier, weekly = alerts(crew)
    assert earlier == shared
    assert weekly.startswith("2 agents hit a usage limit: cart, search.") and str(WEEK) in weekly
