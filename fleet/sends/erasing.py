"""Taking the text of a send out of the composer again."""

from fleet.agents import panes
from fleet.agents.panes import Sight
from fleet.dispatch import polls
from fleet.models import Send, Worker
from fleet.models.sends import CLEARED, WITHDRAWN
from fleet.sends.waiting import SETTLE_SECONDS
from fleet.terminal.screen import PaneState, squeeze
from fleet.terminal.tmux import TmuxError

State = Send.State
MOST_ERASURES = 20
ERASE_SECONDS = 10  # on a busy host, a runtime may take in every key before it draws again
HIDE_THE_COMPOSER = (PaneState.DIALOG, PaneState.OTHER_VIEW, PaneState.COPY_MODE, PaneState.UNKNOWN)


def take_back(send: Send, worker: Worker) -> None:
    """Cancel a withdrawn send, and delete its text if the composer shows that and nothing else.

    A `/clear` that stayed there would hold the next send, and be one Enter from losing a context.
    """
    for _ in polls(SETTLE_SECONDS):  # the paste may not be drawn yet
        sight = panes.look(send.binding)
        if sight.state != PaneState.READY:
            break
    panes.record(send.binding, sight)
    is_hidden = sight.state in HIDE_THE_COMPOSER
    if is_hidden or (sight.state == PaneState.BUSY and sight.reading.composer):
        return  # the pane's next change wakes the agent
    if sight.state != PaneState.DRAFT or not send.agent.terminal.shows(sight.reading, send.to_type):
        send.move(State.CANCELLED, WITHDRAWN, send.detail)
        return
    if not send.move(State.QUEUED, WITHDRAWN, send.detail, claimed_by=worker):
        return
    try:
        after = erase(send, sight)
    except TmuxError:
        return
    if after and after.reading.composer:
        send.move(State.CANCELLED, WITHDRAWN, f"{send.detail} Some text is still in the composer.")
    elif after and send.move(State.CANCELLED, WITHDRAWN, CLEARED):
        send.change(unmasked="")


def erase(send: Send, sight: Sight) -> Sight | None:
    """Delete what shows, for as long as that uncovers more of our own text.

    Returns the screen afterwards, or None if the pane changed before a key could go. Ctrl-C would
    be shorter, but it arms "again to exit" and interrupts a turn.
    """
    for _ in range(MOST_ERASURES):
        before = sight.reading.composer
        key, times = send.agent.terminal.erasing(before)
        if not sight.pane or not panes.tmux_of(send.binding).press(sight.pane, key, times):
            return None
        for _ in polls(ERASE_SECONDS):  # for the first sign of it
            if panes.look(send.binding).reading.composer != before:
                break
        for _ in polls(2):  # and a little for the rest
            sight = panes.look(send.binding)
            if not sight.reading.composer:
                break
        left = sight.reading.composer
        is_ours = squeeze(left) and squeeze(left) in squeeze(send.to_type)
        if left == before or not is_ours or sight.state != PaneState.DRAFT:
            break
    panes.record(send.binding, sight)
    return sight
