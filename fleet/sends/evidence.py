"""What on a screen shows that a send was submitted, where no hook says so."""

from django.conf import settings

from fleet import clock
from fleet.agents import turns
from fleet.agents.panes import Sight
from fleet.models import Send
from fleet.sends.waiting import SETTLE_SECONDS
from fleet.terminal.pasting import is_command
from fleet.terminal.screen import PaneState, Reading, Screen, squeeze

State = Send.State
ECHO_LENGTH = 40  # of the end of a text, which is looked for in the transcript


def settle_by_screen(send: Send, sight: Sight) -> bool:
    found = evidence(send, sight)
    moved = found and send.move(State.DELIVERED, detail=found)
    if moved and send.entered_at and not is_command(send.text):
        turns.infer_beginning(send.agent, send.entered_at, send)
    return bool(found)


def evidence(send: Send, sight: Sight) -> str:
    """What on the screen shows that the text was submitted. An empty composer alone does not."""
    after = sight.reading
    if not send.entered_at or not send.capture:
        return ""
    if after.state not in (PaneState.READY, PaneState.BUSY) or after.composer:
        return ""
    # Later on, a person may have emptied the composer and begun a turn of their own.
    is_just_entered = send.entered_at > clock.ago(settings.FLEET_EVIDENCE_SECONDS + SETTLE_SECONDS)
    if is_just_entered and after.state == PaneState.BUSY and send.state == State.SENDING:
        return "The composer emptied and a turn began."
    before = send.agent.terminal.read(Screen(send.capture))
    if is_just_entered and is_command(send.text) and after.transcript != before.transcript:
        return "The composer emptied and the command changed the screen."
    if has_new_echo(send.to_type, before, after):
        return "The text moved from the composer into the transcript."
    return ""


def has_new_echo(text: str, before: Reading, after: Reading) -> bool:
    echo = squeeze(text)[-ECHO_LENGTH:]
    old = squeeze("".join(before.transcript))
    new = squeeze("".join(after.transcript))
    if new.count(echo) > old.count(echo):
        return True
    if echo not in old or echo not in new:
        return False
    # An older copy may have scrolled away. A new one then lies nearer to the end.
    return len(new) - new.rfind(echo) < len(old) - old.rfind(echo)
