"""Asking an agent for its snapshot."""

import secrets
from typing import Any

from django.db import transaction

from fleet import clock, sends
from fleet.models import Send
from fleet.models.sends import OWN_PROMPT
from handoffs.formats.compose import nonce_comment
from handoffs.models import Handoff

State = Handoff.State


def new_nonce() -> str:
    return secrets.token_hex(12)


def asking(handoff: Handoff, why: str) -> str:
    where = f"to {handoff.path}" if handoff.path else f"and post it to handoff {handoff.pk}"
    skill = f"fleet-{handoff.action}{'-extended' * (handoff.form == 'extended')}"
    return (
        f"{OWN_PROMPT} {why} Write your {handoff.form} snapshot {where}, as the {skill} skill "
        f"describes, with {nonce_comment(handoff.nonce)} as its last line. Then end your turn."
    )


def ask(handoff: Handoff, why: str, **values: Any) -> bool:
    """Prompt the agent for a snapshot. A manual agent's person reads the same words in `next`."""
    with transaction.atomic():
        withdraw_send(handoff, "A newer request replaces it.")
        if not handoff.proceed(State.REQUESTED, asked_at=clock.now(), send=None, **values):
            transaction.set_rollback(True)
            return False
        if not handoff.agent.is_manual:
            handoff.change(send=sends.enqueue(handoff.agent, asking(handoff, why), "fleet", True))
    return True


def ask_afresh(handoff: Handoff, why: str, **values: Any) -> bool:
    """A nonce is good for one snapshot. The one it replaces stays in the archive."""
    old = handoff.snapshot
    values |= {"nonce": new_nonce(), "snapshot": None, "refusals": 0, "causes": []}
    moved = ask(handoff, why, binding=handoff.agent.binding, end_evidence="", **values)
    if moved and old:
        old.change({"state": "kept"}, state="superseded")
    return moved


def withdraw_send(handoff: Handoff, why: str) -> None:
    while handoff.send_id and (send := Send.objects.get(pk=handoff.send_id)).is_open:
        send.move(Send.State.CANCELLED, "handoff", why)


def next_step(handoff: Handoff) -> str:
    """What the person beside a manual agent should do."""
    if not handoff.agent.is_manual:
        return ""
    if handoff.state == State.REQUESTED:
        return f"Tell the agent: {asking(handoff, 'It is time to hand off.')}"
    resume = (
        "tell the agent: Run `fleet brief` (or GET /api/v1/briefing) and follow its resume plan."
    )
    actions = {
        "compact": f"Type /compact, wait for it to finish, then {resume}",
        "clear": f"Type /clear, then {resume}",
        "restart": f"Quit the agent, start it again, then {resume}",
        "sleep": f"Quit the agent. Later, run `fleet wake {handoff.agent}`.",
        "wake": f"Start the agent, then {resume}",
    }
    return actions[handoff.action] if handoff.state == State.DONE else ""
