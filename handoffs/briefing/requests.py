"""What people and its lead asked of an agent, and who asked it."""

import re
from collections.abc import Set
from datetime import timedelta

from django.db.models import Q, QuerySet

from fleet.models import Agent, Send
from fleet.models.sends import FROM_LEAD, OWN_PROMPT
from fleet.terminal.screen import squeeze
from fleet.terminal.transcripts import masking
from fleet.terminal.transcripts.entries import Kind
from handoffs.briefing.accounts import Quote
from handoffs.formats import skills
from handoffs.models import Entry

# A runtime may date a prompt before we record that it was heard or entered.
DATED_EARLY_BY = timedelta(seconds=5)
LONGEST_QUEUED = timedelta(hours=1)  # a busy runtime keeps a delivered prompt for later
BY_A_LEAD = Q(kind=Kind.PROMPT, subagent="", text__startswith=FROM_LEAD)


def in_entries(entries: QuerySet[Entry]) -> QuerySet[Entry]:
    """A call of a handoff skill is left out: a successor that obeyed it would hand off again."""
    prompts = entries.filter(Q(by_person=True) | BY_A_LEAD, rewound=False)
    return prompts.exclude(text__regex=skills.INVOKED_IN_SQL)


def is_one(prompt: Entry) -> bool:
    """As `in_entries`, for a prompt to the agent itself."""
    is_asked = prompt.by_person or prompt.text.startswith(FROM_LEAD)
    return is_asked and not re.match(skills.INVOKED_IN_SQL, prompt.text)


def quote_of(entry: Entry) -> Quote:
    return Quote(entry.text, entry.at, entry.pk, session=entry.session_id)


def attribute(
    agent: Agent,
    oldest_first: list[Quote],
    spent: Set[int] = frozenset(),
    among_latest: int | None = None,
) -> set[int]:
    """Name the author of each that came as a send. Returns those sends: each makes one prompt."""
    if not oldest_first:
        return set()
    by_words: dict[str, list[Quote]] = {}
    for quote in oldest_first:
        by_words.setdefault(squeeze(quote.text), []).append(quote)
    moments = [quote.at for quote in oldest_first]
    around = Send.objects.filter(
        agent=agent.pk,
        changed_at__gte=min(moments) - LONGEST_QUEUED,
        created_at__lte=max(moments) + DATED_EARLY_BY,
    )
    columns = around.values_list("pk", "step", "author", "text", "created_at", "entered_at")
    latest = list(columns.order_by("-pk")[:among_latest])
    found = set()
    for pk, step, author, text, created_at, entered_at in reversed(latest):
        if pk in spent or step == Send.Step.WAITING or text.startswith(OWN_PROMPT):
            continue
        for quote in by_words.get(squeeze(masking.fit_words(text)), []):
            if not quote.author and quote.at >= (entered_at or created_at) - DATED_EARLY_BY:
                quote.author = sender_of(author, text)
                found.add(pk)
                break
    return found


def sender_of(author: str, text: str) -> str:
    is_from_a_lead = text.startswith(f"{FROM_LEAD}{author}]")
    return f"{author} (an agent, not a person)" if is_from_a_lead else author
