"""A lead's team and what it asked of each, for its successor.

It never holds an answer. Those come once, to the ask that waits or with a notice.
"""

from fleet.access import teams
from fleet.models import Agent, Episode
from fleet.models.sends import FROM_LEAD
from fleet.terminal.transcripts import masking
from fleet.text import one_line
from handoffs.carried.words import moment
from handoffs.formats.parts import joined
from handoffs.models import Ask

BEGINNING = "## Your team"
END = "## End of your team"
INTRODUCTION = (
    "You are a lead: the fleet-lead skill says how to direct these agents. Do not repeat an "
    "unanswered ask. You are told of each answer once, when you are next idle. "
    "`fleet asks show ID` has any ask whole, with its answer."
)
MOST_OUTSTANDING = 20  # for each agent
MOST_SETTLED = 3
QUOTED_CHARACTERS = 400


def section(lead: Agent) -> str:
    if not lead.is_lead:
        return ""
    lines = []
    for member in teams.team_of(lead).filter(retired_at=None).select_related("binding", "socket"):
        facts = [member.runtime, one_line(member.role), member.state]
        stops = Episode.open().filter(agent=member).order_by("pk").values_list("kind", flat=True)
        facts += [f"needs attention: {kind}" for kind in stops]
        lines.append(f"- {member} ({', '.join(filter(None, facts))})")
        lines += [f"  - {line}" for line in asked_of(member, lead)]
    return joined(BEGINNING, INTRODUCTION, "\n".join(lines), END) if lines else ""


def asked_of(member: Agent, lead: Agent) -> list[str]:
    """The asks, and then the latest prompts that wanted no answer."""
    newest_first = member.asks.filter(lead=lead).order_by("-pk")
    newest_first = newest_first.select_related("send").defer("answer", "send__capture")
    outstanding = newest_first.filter(received_at=None)
    settled = newest_first.exclude(received_at=None)
    shown = [*outstanding[:MOST_OUTSTANDING], *settled[:MOST_SETTLED]]
    lines = [
        f"Ask {ask.pk}, {moment(ask.created_at)}, {fate_of(ask)}: {quoted(ask.text)}"
        for ask in sorted(shown, key=lambda ask: ask.pk)
    ]
    left_out = outstanding.count() - MOST_OUTSTANDING
    if left_out > 0:
        lines.insert(0, f"{left_out} older asks are outstanding too: `fleet asks list`")
    prompts = member.sends.filter(author=lead.name, text__startswith=FROM_LEAD, ask=None)
    for send in reversed(prompts.defer("capture").order_by("-pk")[:MOST_SETTLED]):
        words = quoted(send.unsigned_text)
        lines.append(f"Prompt, {moment(send.created_at)}, {send.state}: {words}")
    return lines


def fate_of(ask: Ask) -> str:
    if ask.is_open:
        return "unanswered"
    if ask.state == Ask.State.FAILED:
        return f"failed ({ask.reason})"
    if ask.is_owed:
        return "answered, and you have not had the answer yet"
    return "answered, and you have had the answer"


def quoted(text: str) -> str:
    return f"“{one_line(masking.fit_words(text), QUOTED_CHARACTERS + 1)}”"
