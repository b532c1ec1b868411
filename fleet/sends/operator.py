"""An operator's keys. The worker looks again, and acts only on the screen that they saw."""

from fleet import agents, dispatch
from fleet.agents import panes
from fleet.agents.panes import Sight
from fleet.errors import Problem
from fleet.models import Agent, Send, Worker
from fleet.models.sends import CLEARED
from fleet.sends import console, delivery, erasing
from fleet.terminal.menus import Menu, Option
from fleet.terminal.screen import PaneState, squeeze
from fleet.terminal.screen_reports import ScreenReport, report_of

REDRAW_SECONDS = 4


def same_screen(agent_id: int, seen: str) -> tuple[Agent, Sight]:
    agent = agents.everyone().get(pk=agent_id)
    binding = console.binding_of(agent)
    sight = panes.look(binding)
    if sight.reading.fingerprint != seen:
        panes.record(binding, sight)
        raise console.screen_changed(binding)
    return agent, sight


def open_dialog(agent_id: int, seen: str) -> tuple[Agent, Sight]:
    agent, sight = same_screen(agent_id, seen)
    if sight.state != PaneState.DIALOG:
        raise Problem("no-dialog", f"No dialog is open: {agent} is {sight.state}.", 409)
    if sight.reading.composer:
        detail = "Text in the composer would take the key. Clear it first."
        raise Problem("composer-has-focus", detail, 409)
    return agent, sight


def press_and_look(agent: Agent, sight: Sight, key: str, seconds: float) -> Sight:
    """The screen once it has changed, or as it still is after `seconds`."""
    binding = console.binding_of(agent)
    before = sight.reading.fingerprint
    assert sight.pane
    # A dialog's title may blink. Its cursor and its text were checked.
    blinks = sight.state == PaneState.DIALOG
    if not panes.tmux_of(binding).press(sight.pane, key, any_title=blinks):
        raise console.screen_changed(binding)
    for _ in dispatch.polls(seconds):
        sight = panes.look(binding)
        if sight.reading.fingerprint != before:
            break
    panes.record(binding, sight)
    return sight


def report_screen(agent_id: int) -> ScreenReport:
    binding = console.binding_of(agents.everyone().get(pk=agent_id))
    sight = panes.look(binding)
    if not sight.pane:
        raise Problem("no-pane", sight.explanation, 409)
    return report_of(binding.runtime, sight.pane)


def answer(agent_id: int, seen: str, key: str) -> None:
    agent, sight = open_dialog(agent_id, seen)
    press_and_look(agent, sight, key, seconds=1)
    dispatch.nudge(agent)


def pick(agent_id: int, seen: str, position: int) -> None:
    """Enter goes once, when the same question shows the pointer at the option.

    A digit would be shorter, but some dialogs have none, and in others it only moves the pointer.
    """
    agent, sight = open_dialog(agent_id, seen)
    wanted = console.option_at(menu_in(agent, sight), position)
    sight = point_at(agent, sight, wanted)
    submit(agent, sight, agent.terminal.key_that_picks(wanted))


def point_at(agent: Agent, sight: Sight, wanted: Option) -> Sight:
    asked = menu_in(agent, sight)
    for _ in asked.options:
        shown = menu_in(agent, sight)
        steps = shown.steps_to(wanted)
        if steps is None or shown.wording != asked.wording:
            break
        if steps == 0:
            return sight
        back, on = shown.keys
        sight = press_and_look(agent, sight, on if steps > 0 else back, REDRAW_SECONDS)
        # A key that has not shown yet must not be followed by another, or the pointer overshoots.
        if menu_in(agent, sight).pointed_at == shown.pointed_at:
            break
    raise not_picked()


def submit(agent: Agent, sight: Sight, key: str) -> None:
    after = press_and_look(agent, sight, key, REDRAW_SECONDS)
    dispatch.nudge(agent)
    if after.reading.fingerprint == sight.reading.fingerprint:
        detail = f"{key} was pressed at that option, but the screen has not changed. Look again."
        raise Problem("not-picked", detail, 409)


def type_answer(agent_id: int, seen: str, text: str) -> None:
    """The text goes only into an empty field of the same question, and Enter once that shows it."""
    agent, sight = open_dialog(agent_id, seen)
    binding, terminal = console.binding_of(agent), agent.terminal
    asked = menu_in(agent, sight)

    def field_in(sight: Sight) -> str | None:
        """Without spaces, since it wraps."""
        if not sight.pane or sight.state != PaneState.DIALOG:
            return None
        screen = sight.pane.screen()
        menu, field = terminal.menu(screen), terminal.dialog_field(screen)
        if not menu or menu.wording != asked.wording or field is None:
            return None
        return squeeze(field)

    if field_in(sight) is None:
        sight = point_at(agent, sight, console.option_for_own_words(agent, asked))
        if terminal.key_that_opens_a_field:
            sight = press_and_look(agent, sight, terminal.key_that_opens_a_field, REDRAW_SECONDS)
    if field_in(sight) != "":
        raise Problem("no-field", "The dialog shows no empty text field. Nothing was typed.", 409)
    assert sight.pane
    if not panes.tmux_of(binding).paste(sight.pane, text, any_title=True):
        raise console.screen_changed(binding)
    for _ in dispatch.polls(REDRAW_SECONDS):
        sight = panes.look(binding)
        if field_in(sight) == squeeze(text):
            return submit(agent, sight, "Enter")
    panes.record(binding, sight)
    detail = "The field does not show exactly your text, so Enter was not pressed. Look again."
    raise Problem("not-our-text", detail, 409)


def menu_in(agent: Agent, sight: Sight) -> Menu:
    is_open = sight.state == PaneState.DIALOG
    menu = agent.terminal.menu(sight.pane.screen()) if sight.pane and is_open else None
    if not menu:
        raise not_picked()
    return menu


def not_picked() -> Problem:
    detail = "The dialog changed, or its pointer did not reach the option. Nothing was picked."
    return Problem("not-picked", detail, 409)


def our_text(agent_id: int, seen: str, send_id: int) -> tuple[Send, Sight]:
    agent, sight = same_screen(agent_id, seen)
    send = agent.sends.get(pk=send_id)
    if send.state not in Send.STUCK and not send.was_left_typed:
        raise console.moved_on(send)
    if not agent.terminal.shows(sight.reading, send.to_type):
        detail = "The composer does not show exactly our text. Mend it in the pane, or cancel."
        raise Problem("not-our-text", detail, 409)
    return send, sight


def release(
    worker: Worker, guard: delivery.Guard, agent_id: int, seen: str, by: str, send_id: int
) -> None:
    send, sight = our_text(agent_id, seen, send_id)
    if not send.is_open:
        raise console.moved_on(send)
    why = delivery.unsafe_to_enter(sight) or guard(send)
    if why:
        raise Problem("not-ready", f"Enter is still unsafe. {why}", 409)
    if not delivery.enter(send, sight, guard, by, claimed_by=worker):
        send.move(Send.State.HELD, PaneState.DRAFT, "The pane changed first.", entered_at=None)
        raise console.screen_changed(send.binding)
    dispatch.nudge(send.agent)


def clear(agent_id: int, seen: str, by: str, send_id: int) -> None:
    send, sight = our_text(agent_id, seen, send_id)
    after = erasing.erase(send, sight)
    if not after:
        raise console.screen_changed(send.binding)
    if after.reading.composer:
        detail = "Some text is still in the composer. Mend it in the pane."
        raise Problem("not-cleared", detail, 409)
    if send.is_open:
        send.move(Send.State.CANCELLED, "operator", CLEARED, by)
    else:
        send.steps.create(what="cleared", detail=CLEARED, by=by)
    send.change(unmasked="")
    dispatch.nudge(send.agent)
