"""Merging the readings of an account's agents into one figure for each window.

An idle agent repeats what it heard hours ago, and two busy ones report out of order. But each
agent's own readings are in order. So a reading counts only if it differs from that agent's last,
and a window goes back only when one agent's own figure does, as after a change of plan.
"""

from datetime import UTC, datetime, timedelta

from django.urls import reverse

from fleet import clock
from fleet.attention.announcing import listed
from fleet.models import Account, Agent, Alert, QuotaShare, QuotaWindow
from fleet.terminal.quota import QuotaReading
from fleet.text.moments import span

SAME_RESET = timedelta(minutes=5)  # a provider's answers differ by seconds
LONGEST_WINDOW = timedelta(days=62)
LEAST_FALL = 5  # percent. An agent's own subagents answer slightly out of order.
# A larger rise, after so long with none, was used where we cannot see.
ONE_REPLY = 2  # percent
QUIET = timedelta(minutes=15)

Shares = dict[str, QuotaShare]  # by the name of their window


def latest_shares(agent: Agent) -> Shares:
    shares = agent.quota_shares.filter(is_latest=True).select_related("window")
    return {share.window.name: share for share in shares}


def news_in(readings: list[QuotaReading], agent: Agent, latest: Shares) -> list[QuotaReading]:
    """It makes no query. What an earlier process wrote may be of another login."""
    now, news = clock.now(), []
    for reading in readings:
        written = clock.from_host(reading.written_at) if reading.written_at else now
        if not agent.binding or written < agent.binding.created_at:
            continue
        last = last_in_its_window(reading, latest)
        is_repeated = last and last.reported_percent == reading.used_percent
        if not is_repeated and now < reset_of(reading) < now + LONGEST_WINDOW:
            news.append(reading)
    return news


def last_in_its_window(reading: QuotaReading, latest: Shares) -> QuotaShare | None:
    last = latest.get(reading.window)
    return last if last and abs(last.window.resets_at - reset_of(reading)) < SAME_RESET else None


def reset_of(reading: QuotaReading) -> datetime:
    return datetime.fromtimestamp(reading.resets_at, UTC)


def record(agent: Agent, news: list[QuotaReading], latest: Shares) -> None:
    """In the event's transaction."""
    if not agent.account_id:
        return
    account = Account.objects.select_for_update(no_key=True).get(pk=agent.account_id)
    for reading in news:
        last = latest.get(reading.window)
        window = window_of(account, reading, last.window_id if last else None)
        share, _ = window.shares.get_or_create(agent=agent)
        if last and last != share:
            last.change(is_latest=False)
        before = window.used_percent
        take_figure(window, share, reading)
        if window.is_nearly_full and before < QuotaWindow.NEARLY_FULL:
            Alert.raise_once(f"quota:{window.pk}", warning_of(window), reverse("usage"))


def window_of(account: Account, reading: QuotaReading, left: int | None) -> QuotaWindow:
    """A later reset replaces the current window. So does any other, from an agent that has `left` it."""
    reset = reset_of(reading)
    named = account.windows.filter(name=reading.window)
    current = named.filter(is_current=True).first()
    window = named.filter(resets_at__range=(reset - SAME_RESET, reset + SAME_RESET)).first()
    window = window or named.create(
        account=account, name=reading.window, resets_at=reset, is_current=False
    )
    takes_over = not current or not current.is_open or current.pk == left
    if window != current and (takes_over or (current and reset > current.resets_at)):
        named.filter(is_current=True).update(is_current=False)
        window.change(is_current=True)
    return window


def take_figure(window: QuotaWindow, share: QuotaShare, reading: QuotaReading) -> None:
    """A rise is put down to the agent that reports it first, since it comes with that one's reply."""
    used, now = reading.used_percent, clock.now()
    rise, credit = used - window.used_percent, 0.0
    if used <= share.reported_percent - LEAST_FALL:
        window.change(used_percent=used, changed_at=now)
        window.shares.update(used_percent=0)
        share.used_percent = 0
    elif rise > 0:
        was_watched = window.used_percent > 0 and now - window.changed_at < QUIET
        credit = rise if was_watched or rise <= ONE_REPLY else 0
        window.change(used_percent=used, changed_at=now)
    if reset_of(reading) > window.resets_at:
        window.change(resets_at=reset_of(reading))
    share.change(used_percent=share.used_percent + credit, reported_percent=used, is_latest=True)


def warning_of(window: QuotaWindow) -> str:
    left = span((window.resets_at - clock.now()).total_seconds())
    agents = window.account.agents.filter(retired_at=None).order_by("name")
    return (
        f"{window.account} has used {window.used_percent:.0f}% of its {window.label} quota, "
        f"which resets in {left}. It serves {listed([agent.name for agent in agents])}."
    )
