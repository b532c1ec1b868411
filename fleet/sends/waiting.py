"""How long a send waits behind a turn."""

from datetime import datetime, timedelta

from django.conf import settings

from fleet import clock
from fleet.models import Send
from fleet.terminal.screen import PaneState

SETTLE_SECONDS = 1.5  # a runtime is busy until its hooks return, and redraws after that
REPORTED_WITHIN = 1.5  # seconds after the pane has gone idle


def expiry_of(send: Send) -> datetime:
    """Unless its author set a time, it counts from the agent's last sign of work."""
    if send.expires_at:
        return send.expires_at
    signs = [send.changed_at, send.binding.stirred_at, send.agent.event_at]
    return max(filter(None, signs)) + timedelta(seconds=settings.FLEET_SEND_EXPIRY_SECONDS)


def has_expired(send: Send) -> bool:
    return send.reason == PaneState.BUSY and expiry_of(send) < clock.now()


def follows_unexplained_end(send: Send) -> bool:
    """The pane is ready, but nothing has said yet how its turn ended. A limit may have ended it."""
    binding = send.binding
    if send.reason != PaneState.BUSY or not binding.hooked:
        return False
    is_fresh = not binding.idle_at or binding.idle_at > clock.ago(REPORTED_WITHIN)
    return is_fresh and send.agent.open_turn() is not None
