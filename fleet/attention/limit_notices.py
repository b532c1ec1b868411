"""Closing a runtime's own notice of a usage limit: the one key that we press unasked.

It is Escape, since the rows of such a menu spend money. It goes only to a notice that the runtime's
reader knows exactly, only while that limit is an open episode, and only when the notice is in the way.
"""

from fleet import clock, dispatch
from fleet.agents import panes
from fleet.agents.panes import Sight
from fleet.attention.recovery_prompts import AUTHOR
from fleet.models import Agent, AuditEntry, Binding, Episode
from fleet.terminal.screen import LimitNotice, PaneState

AUDITED_AS = "close limit notice"
CLOSES_IN = {
    LimitNotice.COUNTDOWN: PaneState.READY,
    LimitNotice.MENU: PaneState.DIALOG,
    LimitNotice.RETRY: PaneState.BUSY,
}
DRAWN_WITHIN = 2  # seconds after the stop
REDRAW_SECONDS = 4
BETWEEN_PRESSES = 30  # seconds. After a slow redraw, a second Escape would open another dialog.
MOST_PRESSES = 3  # for one stop


def close(agent: Agent, why: str) -> bool:
    """True if its pane shows no notice any more. `why` goes into the audit log."""
    binding, stop = agent.binding, agent.standing_stop()
    if not binding or binding.is_over:
        return True
    if not stop or stop.kind != Episode.Kind.LIMIT:
        return not binding.limit_notice
    sight = look_once_drawn(agent, binding, stop)
    notice = notice_in(agent, sight)
    stop.refresh_from_db()  # hooks were answered meanwhile
    is_bare = notice and sight.state == CLOSES_IN.get(notice) and not sight.reading.composer
    if is_bare and may_press(agent, stop):
        if notice != LimitNotice.MENU:  # it would have gone on by itself
            stop.change(countdown_cancelled=True)
        sight = press_escape(binding, sight, stop, why)
        if sight.reading.limit_notice == LimitNotice.CONFIRMATION:
            sight = press_escape(binding, sight, stop, why)
    panes.record(binding, sight)
    return not sight.trouble and not notice_in(agent, sight)


def notice_in(agent: Agent, sight: Sight) -> LimitNotice | None:
    """A countdown runs on while someone is scrolled back, too."""
    if not sight.pane or sight.state == PaneState.EXITED:
        return None
    return agent.terminal.read(sight.pane.screen()).limit_notice


def look_once_drawn(agent: Agent, binding: Binding, stop: Episode) -> Sight:
    """The hook that reports a limit can come before its notice."""
    age = (clock.now() - stop.last_failure).total_seconds()
    for _ in dispatch.polls(DRAWN_WITHIN - age):
        sight = panes.look(binding)
        if notice_in(agent, sight):
            break
    return sight


def may_press(agent: Agent, stop: Episode) -> bool:
    presses = AuditEntry.objects.filter(
        what=AUDITED_AS, subject=agent.name, created_at__gt=stop.last_failure
    )
    is_too_soon = presses.filter(created_at__gt=clock.ago(BETWEEN_PRESSES)).exists()
    return stop.is_open and not is_too_soon and presses.count() < MOST_PRESSES


def press_escape(binding: Binding, sight: Sight, stop: Episode, why: str) -> Sight:
    assert sight.pane
    notice = sight.reading.limit_notice
    detail = f"{notice} of episode {stop.pk}: {why}"
    entry = AuditEntry.objects.create(
        who=AUTHOR,
        what=AUDITED_AS,
        subject=binding.agent.name,
        detail=f"Escape at the {detail}",
        quote=sight.reading.dialog,
    )
    if not panes.tmux_of(binding).press(sight.pane, "Escape"):
        entry.change(detail=f"The pane changed first, so no key went to the {detail}")
        return panes.look(binding)
    for _ in dispatch.polls(REDRAW_SECONDS):
        sight = panes.look(binding)
        if sight.reading.limit_notice != notice and sight.state != PaneState.UNKNOWN:
            break
    return sight
