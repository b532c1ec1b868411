"""Which send typed which prompt, so that a page shows the two as one."""

from collections import defaultdict
from datetime import datetime, timedelta

from django.db.models import Q
from django.db.models.functions import Coalesce, Left

from fleet.models import Send
from fleet.terminal.transcripts import masking
from fleet.terminal.transcripts.entries import Kind
from handoffs.sessions.stretches import Stretch

LONGEST_QUEUE = timedelta(hours=1)  # a busy runtime may write a prompt down only when it is done
CLOCKS_DIFFER_BY = timedelta(seconds=2)
COMPARED = 2_000  # characters
MAY_HAVE_ARRIVED = (Send.State.SENDING, Send.State.UNCONFIRMED, Send.State.DELIVERED)


def moment_of(send: Send) -> datetime:
    return send.entered_at or send.created_at


def sends_near(stretch: Stretch, most: int) -> list[Send]:
    """Oldest first, with those from before it whose prompts it may hold."""
    session = stretch.session
    sends = session.agent.sends.defer("capture").alias(at=Coalesce("entered_at", "created_at"))
    sends = sends.filter(at__gte=session.created_at)
    if stretch.since:
        sends = sends.filter(at__gte=stretch.since - LONGEST_QUEUE)
    if end := stretch.until or session.ended_at:
        sends = sends.filter(at__lt=end)
    latest: list[Send] = list(sends.order_by("-at", "-pk")[:most])
    return latest[::-1]


def by_entry(stretch: Stretch, sends: list[Send]) -> dict[int, Send]:
    """Each send takes the first prompt after it that has its words and is not yet taken."""
    entered = [send for send in sends if send.entered_at and send.state in MAY_HAVE_ARRIVED]
    if not entered:
        return {}
    prompts = prompts_near(stretch)
    paired: dict[int, Send] = {}
    for send in entered:
        earliest = moment_of(send) - CLOCKS_DIFFER_BY
        for pk, at in prompts[likeness(masking.fit_words(send.text))]:
            if pk not in paired and earliest <= at <= earliest + LONGEST_QUEUE:
                paired[pk] = send
                break
    return paired


def prompts_near(stretch: Stretch) -> dict[str, list[tuple[int, datetime]]]:
    """By their likeness. A slash command is written down as a notice."""
    typed = Q(kind=Kind.PROMPT) | Q(kind=Kind.NOTICE, text__startswith="/")
    rows = stretch.nearby.filter(typed, subagent="")
    prompts = defaultdict(list)
    for pk, at, text in rows.values_list("pk", "at", Left("text", COMPARED)):
        prompts[likeness(text)].append((pk, at))
    return prompts


def likeness(text: str) -> str:
    """A runtime respaces what is pasted into it, so spaces do not count."""
    return "".join(text[:COMPARED].split())[: COMPARED // 4]
