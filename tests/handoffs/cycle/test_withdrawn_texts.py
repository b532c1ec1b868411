"""A text that was typed for a handoff or a transfer, and is no longer wanted."""

from fleet.agents import panes
from fleet.models import Episode, Send
from fleet.sends import console
from handoffs.board.episodes import review
from handoffs.cycle import beginning, settling
from handoffs.models import Handoff
from handoffs.transfers import settling as transfers
from tests.support import until
from tests.support.crew import OPERATOR, Crew
from tests.support.panes import Fake
from tests.support.world import run_worker


def dialog_over(pane, words):
    """It opens just after the paste, so Enter is withheld."""

    def open_dialog(moment):
        pane.dialog |= moment == "pasted" and words in pane.composer

    return open_dialog


def cancelled_with_its_clear_typed(world):
    beginning.request_as(OPERATOR, world.agent, "clear")
    world.at_each_touch = dialog_over(world, "/clear")
    run_worker(world)
    assert world.composer == "/clear"
    settling.cancel(OPERATOR, Handoff.live(world.agent))
    return Send.objects.get(text="/clear")


def test_a_typed_clear_is_deleted_once_the_dialog_has_gone_and_holds_no_send(world):
    command = cancelled_with_its_clear_typed(world)
    world.send("Go on.")
    run_worker(world)
    assert world.composer == "/clear"

    world.dialog = False
    run_worker(world)
    command.refresh_from_db()
    assert (command.state, world.composer) == ("cancelled", "")
    assert world.submitted[1:] == ["Go on."]


def test_what_a_person_has_added_to_is_left_alone(world):
    command = cancelled_with_its_clear_typed(world)
    world.dialog, world.composer = False, "/clear the cache"
    run_worker(world)
    command.refresh_from_db()
    assert (command.state, world.composer) == ("cancelled", "/clear the cache")


def test_a_clear_that_a_dead_worker_left_typed_is_deleted_and_never_entered(world):
    handoff = beginning.request_as(OPERATOR, world.agent, "clear")
    run_worker(world, 1)
    world.die_at("pasted")
    run_worker(world)
    world.wait(settling.ENTER_SECONDS + 1)
    assert world.composer == "/clear"
    settling.cancel(OPERATOR, handoff)
    run_worker(world)
    assert (world.composer, world.submitted[1:]) == ("", [])


def test_the_request_of_a_cancelled_transfer_is_deleted(db):
    crew = Crew()
    with crew.patches:
        ann, bob = crew.add("ann"), crew.add("bob")
        crew.at_each_touch = dialog_over(ann, "transfers your work")
        transfer = crew.transfer(ann, bob)
        crew.run()
        assert ann.composer
        transfers.cancel(OPERATOR, transfer)
        ann.dialog = False
        crew.run()
    assert (ann.composer, ann.submitted) == ("", [])


def test_a_text_that_an_operators_cancel_leaves_is_an_episode_until_it_goes(world):
    def open_episodes():
        panes.record(world.agent.binding, panes.look(world.agent.binding))
        review()
        return [each.detail for each in Episode.open().filter(kind="send")]

    send = world.send("Deploy.")
    world.at_each_touch = dialog_over(world, "Deploy.")
    run_worker(world)
    send.refresh_from_db()
    console.act(OPERATOR, send, "cancel")
    world.dialog = False
    [said] = open_episodes()
    assert "still in the composer" in said

    world.composer = ""
    assert open_episodes() == []


def test_in_a_real_pane_no_key_reaches_the_dialog_and_the_text_goes(service):
    agent = Fake(service, "dialog-on-paste")
    handoff = agent.begin("clear")
    agent.submit(handoff)
    send = service.handoff_is(handoff, "held")["send"]
    service.api.post(f"/handoffs/{handoff['id']}/cancel")
    agent.keys("2")

    service.send_is({"id": send}, "cancelled")
    until(lambda: not agent.reading().composer)
    agent.say("Go on.")
    assert (agent.submitted(), agent.events("answer")) == (["Go on."], ["2"])
