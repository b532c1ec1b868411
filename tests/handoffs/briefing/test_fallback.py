"""The briefing that hooks print when no worker answers: current, and cheap to keep so."""

import json
import random
from unittest.mock import patch

import pytest

from fleet import clock
from fleet.access import Caller
from fleet.client import hook
from fleet.hooks import host_files, mailbox
from fleet.models import Send
from fleet.terminal import runtimes
from handoffs.briefing import composing, receipts, trails
from handoffs.briefing.composing import Standby
from handoffs.briefing.fallback import Fallback
from handoffs.memory import directives
from handoffs.models import Handoff, SavedTrail
from handoffs.models.cycle import State
from handoffs.transcripts import storing
from tests.support.rescues import Talker

BOUND = "1-1"


class Shop(Talker):
    """With a fallback, which is told what its owner would tell it."""

    def __init__(self, folder):
        super().__init__(folder)
        self.fallback = Fallback(self.name)
        self.stored = []
        host_files.write_identity(BOUND, agent=self.name)
        self.hook("start", source="startup")

    def settled(self):
        """The agent, once the fallback has all its entries."""
        self.read()
        agent = self.agent
        self.fallback.take_in(self.stored)
        self.stored.clear()
        return agent

    def write(self):
        self.fallback.write(self.settled())

    def told(self, name="SessionStart", runtime="claude", **payload):
        outputs = [
            hook.answer_from_files(runtimes.get(runtime), name, part, payload, BOUND)
            for part in range(1, runtimes.get(runtime).briefing_parts + 1)
        ]
        said = [json.loads(output)["hookSpecificOutput"] for output in outputs if output]
        return "\n".join(each["additionalContext"] for each in said)


@pytest.fixture
def shop(db, tmp_path, monkeypatch):
    monkeypatch.setenv("FLEET_HOME", str(tmp_path / "home"))
    shop, store = Shop(tmp_path), storing.store

    def store_and_note(*arguments):
        shop.stored += (stored := store(*arguments))
        return stored

    monkeypatch.setattr(storing, "store", store_and_note)
    return shop


def test_directives_that_change_while_the_agent_is_idle_are_current(shop):
    old = directives.add_directive(shop.agent, "Use tabs.", "auto", "operator")
    shop.ask("Tidy the cart.")
    shop.write()

    directives.retire_directive(Caller("operator", "operator"), old)
    directives.add_directive(shop.agent, "Never push.", "hard", "operator")
    shop.fallback.invalidate()
    shop.write()

    told = shop.told(source="compact")
    assert "[hard] Never push." in told
    assert "Tidy the cart." in told
    assert "Use tabs." not in told
    assert shop.told(source="startup") == ""


@pytest.mark.parametrize("earlier_turns", [1, 15])
def test_a_turn_costs_one_query(shop, earlier_turns, django_assert_num_queries):
    shop.save_snapshot()
    for number in range(earlier_turns):
        shop.ask(f"Step {number}.")
    shop.write()

    shop.ask("Now the refunds.", answer="")
    agent = shop.settled()
    with django_assert_num_queries(1):  # what people have said
        shop.fallback.write(agent)
    shop.run("make refunds", failed=True)
    shop.file.answer("They round wrongly.")
    agent = shop.settled()
    with django_assert_num_queries(0):
        shop.fallback.write(agent)

    for words in ("Now the refunds.", "`make refunds`", "They round wrongly."):
        assert words in shop.told(source="clear")


def test_the_file_is_touched_only_if_it_would_differ(shop, django_assert_num_queries):
    shop.save_snapshot()
    shop.ask("Tidy the cart.")
    shop.write()
    agent, stamp = shop.agent, host_files.fallback_stamp(shop.name)

    with django_assert_num_queries(0):
        shop.fallback.write(agent)
    shop.fallback.invalidate()
    with django_assert_num_queries(19):
        shop.fallback.write(agent)

    assert host_files.fallback_stamp(shop.name) == stamp


def test_a_prompt_is_carried_before_the_file_has_it(shop):
    shop.write()
    shop.hook("prompt", prompt="Tidy the cart.")
    shop.write()
    assert "Tidy the cart." in shop.told(source="compact")


@pytest.mark.parametrize("seed", range(3))
def test_what_is_folded_in_equals_what_is_loaded_afresh(shop, seed, monkeypatch):
    monkeypatch.setattr(trails, "SAVED_EVERY", 7)
    chance = random.Random(seed)

    def send(text):
        sent = {"step": Send.Step.ENTERING, "state": "delivered", "expires_at": clock.now()}
        shop.agent.sends.create(binding=shop.agent.binding, text=text, author="bot", **sent)
        shop.ask(text)

    def plan(number):
        shop.file.tool("TodoWrite", {"todos": [{"content": f"Do {number}", "status": "pending"}]})

    def save(_):
        shop.save_snapshot()
        shop.fallback.invalidate()

    acts = [
        lambda number: shop.ask(f"Step {number}.", chance.choice(["", "Done.", "Which one?"])),
        lambda number: shop.ask("yes"),
        lambda number: send(f"Ship {number}."),
        lambda number: shop.ask("[fleet] Go on."),
        lambda number: shop.run(f"make {number % 3}", failed=chance.random() < 0.5),
        lambda number: shop.edit(f"{number % 4}.py", failed=chance.random() < 0.3),
        lambda number: shop.file.user("[Request interrupted by user]"),
        lambda number: shop.lose_context(chance.choice(["compact", "clear"])),
        plan,
        save,
    ]
    for number in range(30):
        chance.choices(acts, [6, 3, 2, 1, 3, 3, 1, 0.5, 1, 0.5])[0](number)
        shop.write()
        folded = shop.fallback.briefing.account.text()
        assert folded == Standby(shop.agent).account.text()
    assert SavedTrail.objects.exists()
    trails.forget(shop.agent)
    assert folded == Standby(shop.agent).account.text()


def test_a_write_that_failed_is_made_up_by_the_next(shop):
    shop.write()
    directives.add_directive(shop.agent, "Never push.", "hard", "operator")
    shop.fallback.invalidate()
    full_disk = patch.object(host_files, "write_file", side_effect=OSError("No space left"))
    with full_disk, pytest.raises(OSError, match="No space"):
        shop.write()
    shop.write()
    assert "Never push." in shop.told(source="compact")


def test_a_request_that_was_taken_back_leaves_the_file(shop):
    shop.ask("Tidy the cart.")
    fork_point = shop.file.last
    shop.ask("Delete it all.")
    shop.write()
    shop.file.prompt("Keep it.", parentUuid=fork_point)
    shop.write()
    assert "Delete it all." not in shop.told(source="compact")


def test_what_hooks_printed_without_a_worker_gets_a_receipt(shop):
    shop.ask("Tidy the cart.")
    shop.write()
    ended = shop.agent.session
    printed = shop.told(source="compact")
    shop.ask("Now the refunds.")
    shop.write()

    composing.start_session(shop.agent, "unplanned")
    for _ in range(2):
        receipts.record_fallback(shop.agent)

    assert [(each.way, each.parts) for each in ended.briefings.all()] == [("fallback", [printed])]


def test_during_a_handoff_a_new_process_gets_that_handoffs_briefing(shop):
    shop.ask("Tidy the cart.")
    agent = shop.agent
    verified = {"state": State.VERIFIED, "stage": State.VERIFIED, "snapshot": shop.save_snapshot()}
    handoff = Handoff.objects.create(
        agent=agent, session=agent.session, action="restart", deadline=clock.after(60), **verified
    )
    shop.write()
    assert handoff.kind.opening in shop.told(source="startup")

    handoff.change(state=State.CANCELLED)
    shop.fallback.invalidate()
    shop.write()
    assert shop.told(source="startup") == ""


def test_a_runtime_that_is_briefed_with_a_prompt_is_told_once_after_a_clear(shop):
    shop.ask("Tidy the cart.")
    shop.write()
    mailbox.folder().mkdir()

    def left(number, name, **payload):
        told = shop.told(name, "gemini", **payload)
        letter = f"{json.dumps(payload)}\n#fleet gemini {name} 1 {BOUND}\n"
        (mailbox.folder() / f"{BOUND}.1-{number}").write_text(letter)
        return told

    assert left(1, "BeforeAgent", prompt="Go on.") == ""
    assert left(2, "SessionStart", source="clear") == ""
    assert "Tidy the cart." in left(3, "BeforeAgent", prompt="Go on.")
    assert left(4, "BeforeAgent", prompt="And on.") == ""


@pytest.mark.parametrize("content", [None, "", '["a list"]', "{}"])
def test_with_no_file_to_read_the_agent_is_told_to_ask(shop, content):
    if content is not None:
        shop.write()
        host_files.fallback_file(shop.name).write_text(content)
    assert shop.told(source="compact") == hook.UNBRIEFED
