"""What the cycle types to an agent: the request for a snapshot, and the resume prompt."""

import secrets
from typing import Any

from django.db import transaction

from fleet import clock, sends
from fleet.terminal.pasting import SIGNATURE
from fleet.text import one_line
from handoffs.actions import Action
from handoffs.carried.standing import Standing
from handoffs.carried.standing import State as Stands
from handoffs.carried.trail import Turn
from handoffs.cycle import snapshot_request
from handoffs.formats import skills
from handoffs.formats.compose import nonce_comment
from handoffs.models import Handoff, Snapshot
from handoffs.models.cycle import Move, State

LONGEST_PROMPT = 800  # characters
SHORTEST_REASON = 120


# The end of the resume prompt, by where the work stands
FOLLOW_THE_PLAN = (
    "Note what changed, then follow the resume plan, except where people have said otherwise."
)
DO_NOTHING = "Your task is finished, so start no work. Say so in one line, and end your turn."
WAIT = (
    "You were waiting for a person's answer, and this prompt is not one. Unless the briefing has "
    "their answer, ask your question again and end your turn."
)
ASK_FIRST = "A person had interrupted you, so ask them how to go on, and end your turn."


def new_nonce() -> str:
    return secrets.token_hex(12)


def asking(handoff: Handoff, why: str) -> str:
    """It is short, since a runtime tells its model that a long paste may not be the user's."""
    where = f"to {handoff.path}" if handoff.path else "to a file"
    skill = (
        "fleet-transfer" if handoff.kind == Action.TRANSFER else skills.skill_name(handoff.action)
    )
    guide = f"the request with this prompt says (if none came, use the {skill} skill)"
    then = "Then end your turn. In plan mode, give it as your answer instead."
    if handoff.agent.is_manual:
        guide = "the output of `fleet handoff instructions` says"
        then = f"Then run `fleet {snapshot_request.commit_command(handoff)}`."
    order = (
        f"Write your {handoff.form} snapshot {where}, as {guide}, "
        f"with {nonce_comment(handoff.nonce)} as its last line. {then}"
    )
    room = max(LONGEST_PROMPT - len(f"{SIGNATURE}  {order}"), SHORTEST_REASON)
    return f"{SIGNATURE} {one_line(why, room)} {order}"


def hooks_were_heard(handoff: Handoff) -> bool:
    agent = handoff.agent
    is_hooked = agent.binding is not None and agent.binding.hooked
    return is_hooked and agent.event_at is not None and agent.event_at > handoff.created_at


def resuming(handoff: Handoff, path: str, standing: Standing | None) -> str:
    """We say that hooks carry the briefing only if they have been heard during this handoff."""
    otherwise = f"if you cannot see all of it, read {path} first."
    if hooks_were_heard(handoff):
        where = f"Your briefing is in your context; {otherwise}"
    elif not handoff.kind.keeps_process:  # some runtimes run no hook until their first prompt
        where = f"Your briefing is in your context if your hooks ran; {otherwise}"
    else:
        where = f"Your briefing is in {path}. Read it first."
    plan = FOLLOW_THE_PLAN
    if standing and standing.state == Stands.FINISHED:
        plan = DO_NOTHING
    elif standing and standing.state == Stands.WAITING:
        plan = WAIT
    elif standing and standing.turn == Turn.INTERRUPTED:
        plan = ASK_FIRST
    return f"{SIGNATURE} {handoff.kind.rules.news} {where} {plan}"


def next_step(handoff: Handoff) -> str:
    """What the person beside a manual agent should do."""
    if not handoff.agent.is_manual:
        return ""
    if handoff.state == State.REQUESTED:
        return f"Tell the agent: {asking(handoff, 'It is time to hand off.')}"
    if handoff.state == State.DONE:
        return handoff.kind.rules.by_hand.format(agent=handoff.agent)
    return ""


@transaction.atomic
def ask(handoff: Handoff, why: str, **values: Any) -> bool:
    """Prompt the agent for a snapshot. A manual agent's person reads the same words in `next`."""
    agent = handoff.agent
    agent.lock()
    handoff.withdraw_send("A newer request replaces it.")
    if not handoff.make(Move.ASK, asked_at=clock.now(), send=None, **values):
        transaction.set_rollback(True)
        return False
    if not agent.is_manual:  # only now, since the move may have given it a new nonce
        handoff.change(send=sends.enqueue(agent, asking(handoff, why), "fleet", urgent=True))
    return True


@transaction.atomic
def ask_afresh(handoff: Handoff, why: str, **values: Any) -> bool:
    """A nonce is good for one snapshot. The one it replaces stays in the archive."""
    old_snapshot = handoff.snapshot
    asked = ask(
        handoff,
        why,
        nonce=new_nonce(),
        binding=handoff.agent.binding,
        snapshot=None,
        refusals=0,
        causes=[],
        end_evidence="",
        **values,
    )
    if asked and old_snapshot:
        old_snapshot.change({"state": Snapshot.State.KEPT}, state=Snapshot.State.SUPERSEDED)
    return asked
