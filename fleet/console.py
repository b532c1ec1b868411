"""What an operator can do about a stuck send or an open dialog."""

from django.db import transaction

from fleet import dispatch, sends
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Binding, Send

KEYS = ("Enter", "Escape", "Up", "Down", "Tab", "Space", "y", "n", *"123456789")


def claim_screen(agent: Agent, screen: str) -> Binding:
    """Take the right to act on the screen that the operator saw. Only one caller gets it."""
    if not (binding := agent.binding):
        raise sends.no_pane(agent)
    if screen != binding.screen or not binding.change(
        {"serial": binding.serial}, serial=binding.serial + 1
    ):
        raise screen_changed(binding)
    return binding


def screen_changed(binding: Binding) -> Problem:
    binding.refresh_from_db()
    detail = "The screen changed, or someone else acted, since you looked. Nothing was pressed."
    return Problem("screen-changed", detail, 409, screen=binding.screen, capture=binding.capture)


def on_screen(caller: Caller, agent: Agent, screen: str, kind: str, **arguments: object) -> None:
    with transaction.atomic():
        binding = claim_screen(agent, screen)
        caller.audit(kind, agent, ", ".join(f"{k} {v}" for k, v in arguments.items()))
    try:
        dispatch.ask_about(agent, kind, 20, seen=binding.fingerprint, by=caller.name, **arguments)
    except Problem as refusal:
        caller.audit(f"{kind} refused", agent, refusal.code)
        raise


def answer(caller: Caller, agent: Agent, key: str, screen: str) -> None:
    if key not in KEYS:
        raise Problem("bad-key", f"Answer with one of: {', '.join(KEYS)}.")
    on_screen(caller, agent, screen, "answer", key=key)


def act(caller: Caller, send: Send, action: str, screen: str = "") -> Send:
    """Release, clear, cancel or confirm a send."""
    if not send.is_open or send.state == Send.State.SENDING:
        raise Problem("send-moved-on", f"Send {send.pk} is {send.state}.", 409)
    if action != "cancel" and not send.typed:
        detail = "Nothing was typed. The send goes on by itself once the pane is ready."
        raise Problem("not-typed", detail, 409)
    if action in ("release", "clear"):
        on_screen(caller, send.agent, screen, action, send_id=send.pk)
    else:
        settle(caller, send, action)
    send.refresh_from_db()
    return send


@transaction.atomic
def settle(caller: Caller, send: Send, action: str) -> None:
    if action == "confirm":
        moved = send.move(Send.State.DELIVERED, "", "An operator saw it arrive.", caller.name)
    else:
        left = "Whatever was typed stays in the pane." if send.typed else ""
        moved = send.move(Send.State.CANCELLED, "operator", left, caller.name)
    if not moved:
        raise Problem("send-moved-on", f"Send {send.pk} changed meanwhile. Look again.", 409)
    caller.audit(action, send.agent, f"send {send.pk}")
    dispatch.nudge(send.agent)
