"""A send is called delivered only on evidence of its own, and only if it could do what it says."""

import pytest

from fleet import clock, sends
from fleet.models import AuditEntry, Send
from tests.support import rows


@pytest.fixture
def target(db):
    return rows.bound_agent()


def entered(agent, text):
    send = sends.enqueue(agent, text, "operator")
    send.move(Send.State.SENDING, step=Send.Step.ENTERING, entered_at=clock.now())
    return send


def state_of(send):
    return Send.objects.get(pk=send.pk).state


@pytest.mark.parametrize("outcome", ["delivered", "cancelled"])
@pytest.mark.parametrize(
    ("text", "hook"),
    [
        ("go on", {"event": "prompt", "prompt": "go on"}),
        ("/compact", {"event": "compacted", "source": "manual"}),
        ("/clear", {"event": "start", "source": "clear"}),
    ],
)
def test_a_late_hook_does_not_confirm_the_next_send_of_the_same_text(target, text, hook, outcome):
    entered(target, text).move(outcome)
    second = entered(target, text)
    rows.Caller(target).event(**hook)
    assert state_of(second) == "sending"
    rows.Caller(target).event(**hook)
    assert state_of(second) == "delivered"


def test_hooks_that_come_in_time_confirm_each_send_of_the_same_text(target):
    for _ in range(3):
        send = entered(target, "go on")
        rows.Caller(target).event("prompt", prompt="go on")
        assert state_of(send) == "delivered"


def test_a_hook_that_was_lost_long_ago_is_not_waited_for(target):
    first = entered(target, "go on")
    first.move("delivered")
    first.change(changed_at=clock.ago(2 * sends.LATEST_HOOK_SECONDS))
    second = entered(target, "go on")
    rows.Caller(target).event("prompt", prompt="go on")
    assert state_of(second) == "delivered"


@pytest.mark.parametrize(
    "text",
    [
        "/fleet-compcat",
        "$fleet-compcat",
        " /fleet-comp now",
        "/Fleet-Compact",
        "\ufeff$fleet-x\r\n",
    ],
)
def test_a_skill_that_is_not_ours_is_refused_with_those_that_are(target, operator, text):
    refusal = operator.call("/sends", {"agent": target.name, "text": text}, 422)
    assert refusal["code"] == "unknown-skill"
    assert "fleet-compact," in refusal["detail"]
    assert not Send.objects.exists()


@pytest.mark.parametrize("text", ["/fleet-compact now", "$fleet-adept", "Is /fleet-foo a skill?"])
def test_our_own_skills_and_mere_mentions_are_taken(target, operator, text):
    assert operator.call("/sends", {"agent": target.name, "text": text})["state"] == "queued"


def test_forcing_a_skill_that_is_not_ours_is_audited_as_forced(target, operator):
    operator.call("/sends", {"agent": target.name, "text": "/fleet-mine", "force": True})
    assert AuditEntry.objects.last().what == "force send"
