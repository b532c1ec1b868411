"""Each turn has one row, with a true end, whether or not a hook reports it."""

import pytest

from fleet import agents, clock, sends
from fleet.access import Caller
from fleet.agents import panes, turns
from fleet.hooks.reports import HostEvent
from fleet.models import Send
from fleet.service import events, periodic, retirement
from fleet.terminal.screen import PaneState, Reading
from handoffs import purge
from handoffs.transcripts import pauses
from tests.support import rows, transcripts

OPERATOR = Caller("operator", "operator")


@pytest.fixture
def ada(db):
    return transcripts.agent_here("ada")


def hook(agent, event, ago=0, **fields):
    report = HostEvent(event=event, happened_at=clock.ago(ago), **fields)
    events.receive(agents.find(agent.name), report)
    return report.at


def screen_shows(agent, state, ago):
    agent.binding.change(state=state, state_at=clock.ago(ago))
    return agent.binding.state_at


def look(agent, watched_for=3600):
    agent = agents.find(agent.name)
    turn = agent.open_turn()
    return turn and turns.end_if_over(agent, turn, clock.ago(watched_for))


def entered(agent, text, ago=0):
    send = sends.submit(OPERATOR, agent, text)
    send.move(Send.State.SENDING, step=Send.Step.ENTERING, entered_at=clock.ago(ago))
    return send


def endings(agent):
    return [(turn.ending, turn.answer) for turn in agent.turns.all()]


def test_a_turn_runs_from_its_prompt_to_its_answer(ada):
    send = entered(ada, "Fix the cart")
    began = hook(ada, "prompt", 60, prompt="Fix the cart")
    assert send.turn.is_open

    hook(ada, "turn-end", 30, answer="A subagent's words", subagent=True)
    ended = hook(ada, "turn-end", answer="Fixed.")

    turn = ada.turns.get()
    assert (turn.started_at, turn.ended_at, turn.send) == (began, ended, send)
    assert endings(ada) == [("answered", "Fixed.")]


def test_the_same_words_belong_each_time_to_their_own_send_or_to_none(ada):
    expected = []
    for is_ours in (True, True, False):
        expected.append(entered(ada, "Go on") if is_ours else None)
        hook(ada, "prompt", prompt="Go on")
        hook(ada, "turn-end", answer="Done.")
    assert [turn.send for turn in ada.turns.all()] == expected


def test_what_a_person_adds_to_a_turn_under_way_is_part_of_it(ada):
    hook(ada, "prompt", 60, prompt="Fix the cart")
    screen_shows(ada, "busy", 59)
    hook(ada, "prompt", 30, prompt="And the tax")
    hook(ada, "turn-end", answer="Both fixed.")
    assert endings(ada) == [("answered", "Both fixed.")]


def test_an_interrupted_turn_ends_when_the_pane_went_idle(ada):
    hook(ada, "prompt", 60, prompt="Fix the cart")
    screen_shows(ada, "ready", 2)
    look(ada)
    assert ada.turns.get().is_open

    went_idle = screen_shows(ada, "ready", 40)
    look(ada)
    assert ada.turns.get().ended_at == agents.find("ada").turn_ended_at == went_idle
    assert endings(ada) == [("unreported", "")]


def test_a_prompt_that_follows_an_interruption_at_once_begins_a_new_turn(ada):
    hook(ada, "prompt", 60, prompt="Fix the cart")
    screen_shows(ada, "ready", 1)
    hook(ada, "prompt", prompt="No, the tax")
    assert endings(ada) == [("unreported", ""), ("", "")]


def test_a_pane_that_no_worker_has_watched_ends_no_turn(ada):
    hook(ada, "prompt", 600, prompt="Fix the cart")
    screen_shows(ada, "ready", 700)
    look(ada, watched_for=1)
    assert ada.turns.get().is_open


def test_a_late_hook_corrects_an_end_that_was_inferred(ada):
    hook(ada, "prompt", 60, prompt="Fix the cart")
    screen_shows(ada, "ready", 40)
    look(ada)
    hook(ada, "turn-end", 41, answer="Fixed.")
    assert endings(ada) == [("answered", "Fixed.")]


def test_a_process_that_died_unwatched_worked_until_it_was_last_heard(ada):
    hook(ada, "prompt", 9000, prompt="Fix the cart")
    last_heard = hook(ada, "tool", 8000)
    screen_shows(ada, "gone", 0)
    look(ada, watched_for=1)
    assert ada.turns.get().ended_at == last_heard
    assert endings(ada) == [("cut-off", "")]


def test_a_process_that_was_seen_to_die_worked_until_then(ada):
    hook(ada, "prompt", 60, prompt="Fix the cart")
    died = screen_shows(ada, "exited", 0)
    look(ada)
    assert ada.turns.get().ended_at == died


def test_a_tool_call_shows_that_a_turn_which_looked_over_is_not(ada):
    hook(ada, "prompt", 60, prompt="Fix the cart")
    screen_shows(ada, "ready", 40)
    assert look(ada)
    hook(ada, "tool")
    assert not look(ada)
    assert ada.turns.get().is_open


def test_a_compaction_in_the_middle_of_a_turn_does_not_end_it(ada):
    hook(ada, "prompt", 60, prompt="Fix the cart")
    hook(ada, "start", 30, source="compact")
    assert ada.turns.get().is_open


def test_retirement_ends_the_turn_of_an_agent_with_no_pane(db):
    agent = rows.agent("bo")
    hook(agent, "prompt", 60, prompt="Fix the cart")
    retirement.retire(OPERATOR, agent)
    assert endings(agent) == [("cut-off", "")]


def test_an_answer_to_a_queued_prompt_is_a_turn_of_its_own(ada):
    hook(ada, "prompt", 60, prompt="Fix the cart")
    ada.binding.change(busy_at=clock.ago(59))
    first_ended = hook(ada, "turn-end", 30, answer="Fixed.")
    hook(ada, "turn-end", answer="The tax too.")
    assert endings(ada) == [("answered", "Fixed."), ("answered", "The tax too.")]
    assert ada.turns.last().started_at == first_ended


def is_seen(agent, state):
    binding = agents.find(agent.name).binding
    panes.record(binding, panes.Sight(Reading(PaneState(state))))
    return binding.state_at


def prompted_without_hooks(agent):
    send = entered(agent, "Fix the cart")
    is_seen(agent, "busy")
    turns.infer_beginning(agent, send.entered_at, send)
    return send


def test_without_hooks_the_screen_tells_of_turns(ada):
    send = prompted_without_hooks(ada)
    went_idle = is_seen(ada, "ready")

    turn = ada.turns.get()
    began = agents.find("ada").prompted_at
    assert (turn.started_at, turn.ended_at, turn.send) == (began, went_idle, send)


def test_a_first_hook_that_comes_after_the_screen_doubles_no_turn(ada):
    send = prompted_without_hooks(ada)
    hook(ada, "prompt", prompt="Fix the cart")
    hook(ada, "turn-end", answer="Fixed.")
    assert endings(ada) == [("answered", "Fixed.")]
    assert ada.turns.get().send == send


def test_an_answer_is_masked_and_cut(ada):
    key = "ghp_" + "a1B2" * 9
    hook(ada, "turn-end", answer=f"Use {key}. " + "word " * 30_000)
    answer = ada.turns.get().answer
    assert key not in answer
    assert "bytes left out" in answer


def test_no_answer_is_kept_while_transcripts_are_off(ada):
    pauses.turn(OPERATOR, None, on=False)
    hook(ada, "turn-end", answer="Private.")
    assert endings(ada) == [("answered", "")]


def test_a_purge_takes_the_answer_that_it_names_and_no_other(ada, tmp_path):
    file = transcripts.ClaudeFile(tmp_path / ".claude/projects/shop/one.jsonl")
    for answer in ("The password is swordfish.", "Fixed."):
        file.answer(answer)
        hook(ada, "turn-end", answer=answer)
    secret, _ = transcripts.follow(ada, file.path)

    purge.purge(OPERATOR, secret, "a password")
    assert [turn.answer for turn in ada.turns.exclude(answer="")] == ["[purged]", "Fixed."]


def test_turns_go_after_the_retention_period(ada, settings):
    hook(ada, "turn-end", (settings.FLEET_RETENTION_DAYS + 1) * 86400, answer="Long ago.")
    hook(ada, "turn-end", answer="Today.")
    periodic.apply_retention()
    assert endings(ada) == [("answered", "Today.")]
