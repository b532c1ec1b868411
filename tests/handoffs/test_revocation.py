"""What someone has queued is cancelled when their access ends, and nobody else's work is."""

import pytest

from fleet import agents
from fleet.models import AuditEntry, Send
from fleet.service import revocation
from handoffs.memory import notes
from handoffs.models import Handoff, Question, Transfer
from tests.support import rows
from tests.support.documents import snapshot
from tests.support.teams import take_round

pytestmark = pytest.mark.both_stacks(nightly=True)
ENDINGS = {
    "lead stops": ("boss", "/agents/boss/lead", {"lead": False}),
    "coordinator changes": ("boss", "/agents/ann/coordinator", {"coordinator": "carol"}),
    "lead retires": ("boss", "/agents/boss/retire", {}),
    "lead's token is revoked": ("boss", "/tokens/{token}/revoke", {}),
    "user is disabled": ("carol", "/users/carol", {"active": False}),
    "role is lowered": ("carol", "/users/carol", {"role": "coordinator"}),
    "user's token is revoked": ("carol", "/tokens/{token}/revoke", {}),
}


@pytest.fixture
def ann(crew, repo):
    return crew.add("ann", worktree=str(repo), coordinator="boss")


@pytest.fixture
def bob(crew, repo):
    return crew.add("bob", worktree=str(repo), coordinator="boss")


@pytest.fixture
def carol(crew):
    return rows.person("operator", "carol")


@pytest.fixture
def boss(crew):
    return crew.add("boss", is_lead=True).api


@pytest.fixture(params=ENDINGS)
def asker(request, operator, boss, carol):
    name, path, body = ENDINGS[request.param]
    caller = {"boss": boss, "carol": carol}[name]
    token = caller.holder.tokens.get().pk
    caller.loses_access = lambda: operator.call(path.format(token=token), body)
    caller.stays_coordinator = request.param == "role is lowered"
    return caller


def test_prompts_and_asks_are_cancelled_with_the_reason(crew, ann, asker, operator):
    send = asker.call("/sends", {"agent": "ann", "text": "Drop the table."})
    ask = asker.call("/asks", {"agent": "ann", "text": "Is it gone?"})
    operator.call("/sends", {"agent": "ann", "text": "Go on."})

    asker.loses_access()

    cancelled = operator.read(f"/sends/{send['id']}")
    assert (cancelled["state"], cancelled["reason"]) == ("cancelled", "access-ended")
    assert cancelled["detail"].startswith(f"{asker.holder.name} asked for it, and ")
    assert AuditEntry.objects.filter(what="cancel send").count() == 2
    crew.run()
    take_round()
    assert ann.submitted == ["Go on."]
    assert operator.read(f"/asks/{ask['id']}")["state"] == "failed"


def test_a_requested_handoff_is_cancelled_unless_the_lower_role_may_ask_too(crew, ann, asker):
    asker.call("/handoffs", {"agent": "ann", "action": "clear"})
    asker.loses_access()
    crew.run()
    assert Handoff.objects.get().state == ("done" if asker.stays_coordinator else "cancelled")
    assert bool(ann.submitted) == asker.stays_coordinator


def test_a_transfer_is_cancelled_until_its_prompt_is_typed(crew, ann, bob, asker):
    asker.call("/transfers", {"giver": "ann", "taker": "bob"})
    crew.run(until=Transfer.objects.exclude(send=None).exists)
    asker.loses_access()
    crew.run()
    transfer = Transfer.objects.get()
    assert (transfer.reason, transfer.holder.name, bob.submitted) == ("access-ended", "ann", [])


def test_with_no_worker_a_chore_cancels(ann, bob, carol, operator):
    carol.call("/transfers", {"giver": "ann", "taker": "bob"})
    carol.call("/handoffs", {"agent": "bob", "action": "clear"})
    operator.call("/users/carol", {"active": False})
    take_round()
    assert {row.state for model in (Transfer, Handoff, Send) for row in model.objects.all()} == {
        "cancelled"
    }


def test_a_handoff_whose_action_has_begun_is_finished(crew, ann, carol, operator):
    carol.call("/handoffs", {"agent": "ann", "action": "clear"})
    crew.run(until=Handoff.objects.filter(state="acting").exists)
    operator.call("/users/carol", {"active": False})
    crew.run()
    assert Handoff.objects.get().state == "done"


def test_a_disabled_users_answer_reaches_no_agent_and_its_question_reopens(ann, carol, operator):
    ann.api.call("/snapshots", snapshot(s5="- Shall I deploy?"))
    carol.call(f"/questions/{Question.objects.get().pk}/answer", {"text": "Yes.", "now": True})
    operator.call("/users/carol", {"active": False})
    assert Send.objects.get().state == "cancelled"
    assert notes.give_with_prompt(ann.agent, "") == ""
    assert not notes.unbriefed(ann.agent).exists()
    revocation.cancel_all()
    assert Question.objects.get().is_open


def test_an_unused_token_a_namesake_or_a_leads_restart_cancels_nothing(
    crew, ann, bob, boss, carol, operator
):
    boss.holder.tokens.update(binding=boss.holder.binding)
    namesake = rows.person("operator", "boss")
    spare = operator.call("/tokens", {"name": "carol", "role": "operator"})
    carol.call("/sends", {"agent": "ann", "text": "One."})
    boss.call("/sends", {"agent": "ann", "text": "Two."})
    boss.call("/handoffs", {"agent": "bob", "action": "clear"})

    operator.call(f"/tokens/{spare['id']}/revoke")
    operator.call(f"/users/{namesake.holder.name}", {"active": False})
    agents.unbind(boss.holder, "It restarts.")
    crew.run()

    assert len(ann.submitted) == 2
    assert Handoff.objects.get().state == "done"
