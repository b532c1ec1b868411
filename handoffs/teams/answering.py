"""Finding the turn that answers an ask, or that none will.

It is the turn that the ask's send began. If a handoff, a limit or a crash cuts that short, it is
the turn in which the service has the agent go on.
"""

from fleet import clock
from fleet.hooks.reports import HookEvent
from fleet.models import Agent, Episode, Send, Turn
from fleet.models.sends import OWN_PROMPT
from fleet.terminal.runtime import Event
from fleet.terminal.screen import PaneState
from fleet.terminal.secrets.masker import Masker
from fleet.terminal.transcripts import masking
from handoffs.models import Ask, Handoff, Transfer
from handoffs.models.cycle import State
from handoffs.teams import progress

QUIET_SECONDS = 20  # by then, a stop that recovery may mend has its episode
MAY_BE_WORKING = (
    PaneState.BUSY,
    PaneState.DIALOG,
    PaneState.OTHER_VIEW,
    PaneState.COPY_MODE,
    PaneState.UNKNOWN,
)
INTERRUPTED = "The turn ended with no answer, and another prompt has followed it."
NO_ANSWER = (
    "The agent stopped, and no hook reported an answer. "
    "It was interrupted or ended, or it has no hooks."
)


def on_event(agent: Agent, event: HookEvent, turn: Turn, masker: Masker) -> None:
    """For a prompt or the end of a turn, once `turn` has been recorded."""
    for ask in agent.asks.filter(state=Ask.State.OPEN, send__turn__isnull=False):
        if turn.send_id != ask.send_id and not continues_the_work(turn):
            fail(ask, "interrupted", INTERRUPTED)
        elif event.event == Event.TURN_END and gives_the_answer(turn):
            end(ask, Ask.State.ANSWERED, answer=masking.fit_text(event.answer, masker.words))


def continues_the_work(turn: Turn) -> bool:
    """A handoff or recovery prompted it, or the runtime woke by itself."""
    if not turn.send:
        return turn.start_was_inferred
    if turn.agent.transfers_taken.filter(send=turn.send).exists():
        return False
    return turn.send.urgent or turn.agent.episodes.filter(send=turn.send).exists()


def gives_the_answer(turn: Turn) -> bool:
    was_for_a_snapshot = turn.send and turn.send.urgent and "snapshot-nonce" in turn.send.text
    if turn.ending != Turn.Ending.ANSWERED or was_for_a_snapshot:
        return False
    handoff = Handoff.live(turn.agent)
    if not handoff or handoff.asked_at < turn.started_at:
        return True
    # The turn made way for a handoff that began during it, unless the request still waits.
    return handoff.stage == State.REQUESTED and bool(handoff.send_id) and not handoff.refusals


def fail_the_hopeless() -> None:
    still_open = Ask.objects.filter(state=Ask.State.OPEN)
    for ask in still_open.select_related("send", "agent__binding", "agent__socket"):
        send = ask.send
        if send.is_open:
            continue
        transfer = transfer_since(send)
        if send.state != Send.State.DELIVERED:
            fail(ask, "not-delivered", f"Send {send.pk} is {send.state}. {send.detail}".strip())
        elif transfer:
            fail(ask, "transferred", f"The work went to {transfer.taker}, by {transfer}.")
        elif ask.agent.retired_at:
            fail(ask, "no-answer", NO_ANSWER)


def give_up_if_unanswered(agent: Agent) -> bool:
    """Once it does nothing, and nothing is in place that would have it go on.

    Only its owner can tell, since the answer may still wait in the mailbox.
    """
    if agent.asleep or agent.state in MAY_BE_WORKING or agent.open_turn() or Handoff.live(agent):
        return False
    will_go_on = (
        Episode.open().filter(agent=agent, kind__in=Episode.RECOVERABLE).exists()
        or Transfer.objects.live().filter(giver=agent).exists()
        or agent.sends.filter(state__in=Send.OPEN, text__startswith=OWN_PROMPT).exists()
    )
    if not will_go_on and progress.has_been_still(agent, QUIET_SECONDS):
        taken = agent.asks.filter(state=Ask.State.OPEN, send__state=Send.State.DELIVERED)
        for ask in taken.filter(send__changed_at__lt=clock.ago(QUIET_SECONDS)):
            if not transfer_since(ask.send):
                fail(ask, "no-answer", NO_ANSWER)
    return False


def transfer_since(send: Send) -> Transfer | None:
    given = Transfer.objects.brief().of_work().handed().filter(giver=send.agent_id)
    return given.filter(handed_at__gt=send.changed_at).first()


def fail(ask: Ask, reason: str, detail: str) -> None:
    end(ask, Ask.State.FAILED, reason=reason, detail=detail)


def end(ask: Ask, state: Ask.State, **outcome: str) -> None:
    ask.change({"state": Ask.State.OPEN}, state=state, ended_at=clock.now(), **outcome)
