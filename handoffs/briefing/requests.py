"""What people and its lead asked of an agent, and who asked it."""

from datetime import timedelta

from django.db.models import Q, QuerySet

from fleet.models import Agent, Send
from fleet.models.sends import FROM_LEAD, OWN_PROMPT
from fleet.terminal.screen import squeeze
from fleet.terminal.transcripts.entries import Kind
from handoffs.briefing.accounts import Quote
from handoffs.formats import skills
from handoffs.models import Entry
from handoffs.transcripts import masking

# A runtime may date a prompt before we record that it was heard or entered.
DATED_EARLY_BY = timedelta(seconds=5)
LONGEST_QUEUED = timedelta(hours=1)  # a busy runtime keeps a delivered prompt for later
BY_A_LEAD = Q(kind=Kind.PROMPT, subagent="", text__startswith=FROM_LEAD)


def in_entries(entries: QuerySet[Entry]) -> QuerySet[Entry]:
    """A call of a handoff skill is left out: a successor that obeyed it would hand off again."""
    prompts = entries.filter(Q(by_person=True) | BY_A_LEAD, rewound=False)
    return prompts.exclude(text__regex=skills.INVOKED_IN_SQL)


def quote_of(entry: Entry) -> Quote:
    return Quote(entry.text, entry.at, entry.pk)


def attribute(agent: Agent, quotes: list[Quote]) -> None:
    """Name the author of each that came as a send. A send accounts for one prompt."""
    if not quotes:
        return
    oldest_first = sorted(quotes, key=lambda quote: quote.at)
    by_words: dict[str, list[Quote]] = {}
    for quote in oldest_first:
        by_words.setdefault(squeeze(quote.text), []).append(quote)
    for send in sends_around(agent, oldest_first):
        earliest = (send.entered_at or send.created_at) - DATED_EARLY_BY
        same = by_words.get(squeeze(masking.fit_words(send.text)), [])
        candidates = [quote for quote in same if quote.at >= earliest and not quote.author]
        if candidates:
            candidates[0].author = sender_of(send)


def sender_of(send: Send) -> str:
    if send.text.startswith(f"{FROM_LEAD}{send.author}]"):
        return f"{send.author} (an agent, not a person)"
    return send.author


def sends_around(agent: Agent, oldest_first: list[Quote]) -> QuerySet[Send]:
    typed = agent.sends.exclude(step=Send.Step.WAITING).exclude(text__startswith=OWN_PROMPT)
    in_time = typed.filter(
        changed_at__gte=oldest_first[0].at - LONGEST_QUEUED,
        created_at__lte=oldest_first[-1].at + DATED_EARLY_BY,
    )
    return in_time.defer("capture").order_by("pk")
