"""What an operator can do about a stuck send or an open dialog."""

from enum import StrEnum

from django.db import transaction

from fleet import dispatch, jobs, sends
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Binding, PurgedSecret, Send
from fleet.terminal import pasting
from fleet.terminal.menus import Menu, Option

KEYS = ("Enter", "Escape", "Up", "Down", "Tab", "Space", "y", "n", *"123456789")
LONGEST_ANSWER = 500  # a longer paste is folded, and could not be read back


class SendAction(StrEnum):
    RELEASE = "release"
    CLEAR = "clear"
    CANCEL = "cancel"
    CONFIRM = "confirm"


def binding_of(agent: Agent) -> Binding:
    if not agent.binding:
        raise sends.no_pane(agent)
    return agent.binding


def screen_changed(binding: Binding) -> Problem:
    binding.refresh_from_db()
    detail = "The screen changed, or someone else acted, since you looked. Nothing was pressed."
    capture = PurgedSecret.masker().screen(binding.capture)
    return Problem("screen-changed", detail, 409, screen=binding.screen, capture=capture)


def moved_on(send: Send) -> Problem:
    return Problem("send-moved-on", f"Send {send.pk} is {send.state}.", 409)


def do_on_screen(
    caller: Caller,
    agent: Agent,
    screen: str,
    job: jobs.OperatorJob,
    audited_as: str,
    quote: str = "",
) -> None:
    with transaction.atomic():
        # Only one caller gets the right to act on the screen that the operator saw.
        binding = binding_of(agent)
        serial = binding.serial
        if screen != binding.screen or not binding.change({"serial": serial}, serial=serial + 1):
            raise screen_changed(binding)
        caller.audit(job.kind, agent, audited_as, quote)
    try:
        job.ask_at_pane_of(agent, wait=20)
    except Problem as refusal:
        if refusal.code != "outcome-unknown":
            caller.audit(f"{job.kind} refused", agent, refusal.code)
        raise


def answer(caller: Caller, agent: Agent, key: str, screen: str) -> None:
    if key not in KEYS:
        raise Problem("bad-key", f"Answer with one of: {', '.join(KEYS)}.")
    binding = binding_of(agent)
    job = jobs.AnswerDialog(agent.pk, binding.fingerprint, key)
    do_on_screen(caller, agent, screen, job, f"key {key}", question_at(binding))


def pick(caller: Caller, agent: Agent, position: int, screen: str) -> None:
    """Choose an option of the dialog. The first is at position 1."""
    binding = binding_of(agent)
    if screen != binding.screen:
        raise screen_changed(binding)
    option = option_at(binding.menu, position)
    job = jobs.PickOption(agent.pk, binding.fingerprint, position)
    quote = f"{question_at(binding)}\n→ {option.label}"
    do_on_screen(caller, agent, screen, job, f"option {position}", quote)


def type_answer(caller: Caller, agent: Agent, text: str, screen: str) -> None:
    """Answer the dialog in one's own words."""
    binding = binding_of(agent)
    if screen != binding.screen:
        raise screen_changed(binding)
    option_for_own_words(agent, binding.menu)
    text = pasting.plain(text).strip()
    if len(text) > LONGEST_ANSWER or "\n" in text or pasting.is_command(text):
        limits = f"one line of at most {LONGEST_ANSWER} characters, and no command"
        raise Problem("text-unsafe", f"An answer in a dialog is {limits}. Reword it.")
    text = pasting.pasteable(text, agent.terminal, force=False)
    if PurgedSecret.masker().words(text) != text:
        raise Problem(
            "text-unsafe", "It holds a secret, which would be stored. Type it in the pane."
        )
    job = jobs.TypeAnswer(agent.pk, binding.fingerprint, text)
    do_on_screen(caller, agent, screen, job, "own words", f"{question_at(binding)}\n→ {text}")


def takes_own_words(agent: Agent) -> bool:
    menu = agent.binding.menu if agent.binding else None
    return bool(menu and agent.terminal.option_for_own_words(menu))


def option_for_own_words(agent: Agent, menu: Menu | None) -> Option:
    option = agent.terminal.option_for_own_words(menu) if menu else None
    if not option:
        raise Problem("no-field", "The screen shows no dialog that takes typed text.", 409)
    return option


def option_at(menu: Menu | None, position: int) -> Option:
    if not menu or not 1 <= position <= len(menu.options):
        raise Problem("no-such-option", f"The screen shows no option {position}.", 409)
    return menu.options[position - 1]


def question_at(binding: Binding) -> str:
    menu = binding.menu
    return menu.wording if menu else ""


def left_in_composer(agent: Agent) -> Send | None:
    """A cancelled send whose text still stands in the way of the next."""
    if not agent.binding:
        return None
    typed = sends.listing().filter(binding=agent.binding).exclude(step=Send.Step.WAITING)
    latest = typed.order_by("changed_at").last()
    if latest and latest.was_left_typed and latest.is_in_composer:
        return latest
    return None


def act(caller: Caller, send: Send, action: str, screen: str = "") -> Send:
    """Release, clear, cancel or confirm a send."""
    clears_a_leftover = action == SendAction.CLEAR and send.was_left_typed
    if not clears_a_leftover:
        if not send.is_open or send.state == Send.State.SENDING:
            raise moved_on(send)
        if action != SendAction.CANCEL and not send.typed:
            detail = "Nothing was typed. The send goes on by itself once the pane is ready."
            raise Problem("not-typed", detail, 409)
    if action == SendAction.CONFIRM and not send.may_have_arrived:
        detail = "Its text has not been submitted. Release it, clear it or cancel it."
        raise Problem("not-entered", detail, 409)

    if action in (SendAction.RELEASE, SendAction.CLEAR):
        job_type = jobs.Release if action == SendAction.RELEASE else jobs.Clear
        job = job_type(send.agent.pk, binding_of(send.agent).fingerprint, caller.name, send.pk)
        do_on_screen(caller, send.agent, screen, job, f"send {send.pk}")
    else:
        settle(caller, send, action)
    send.refresh_from_db()
    return send


@transaction.atomic
def settle(caller: Caller, send: Send, action: str) -> None:
    if action == SendAction.CONFIRM:
        moved = send.move(Send.State.DELIVERED, "", "An operator saw it arrive.", caller.name)
    else:
        left = "Whatever was typed stays in the pane." if send.typed else ""
        moved = send.move(Send.State.CANCELLED, "operator", left, caller.name)
    if not moved:
        raise Problem("send-moved-on", f"Send {send.pk} changed meanwhile. Look again.", 409)
    caller.audit(action, send.agent, f"send {send.pk}")
    dispatch.nudge(send.agent)
