"""Telling a lead, once and when it is idle, what it has missed of its team.

The prompt that we type holds nobody's words but ours. An answer, or an episode's detail, goes with
that prompt's hook, quoted under its agent's name.
"""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from fleet import agents, clock, sends
from fleet.access import teams
from fleet.models import Agent, Episode, Send
from fleet.terminal.pasting import SIGNATURE
from fleet.terminal.screen import PaneState
from fleet.text import one_line
from handoffs import holdings
from handoffs.carried.words import fenced
from handoffs.formats import parts
from handoffs.models import Ask, Handoff, Notice, Task
from handoffs.teams import asks

NEWS_AFTER_SECONDS = 5  # a lead that still waits has its answer by then, and a passing stop is over
MOST_OF_A_KIND = 8  # in one prompt; the rest follow in the next
OPENING = f"{SIGNATURE} News of your team."
BEGINNING = "## News of your team, from Fleet Handoffs"
END = "## End of the news"


def tell_idle_leads() -> None:
    for lead in agents.everyone().filter(is_lead=True, retired_at=None).exclude(binding=None):
        if not any(untold(lead)) or not is_at_rest(lead):
            continue
        is_taken_up = (
            lead.sends.filter(state__in=Send.OPEN).exists()
            or Episode.open().filter(agent=lead, kind__in=Episode.RECOVERABLE).exists()
        )
        if not is_taken_up and not lead.is_as_restored and not holdings.why_not_resumed(lead):
            tell(lead)


def withdraw_outdated() -> None:
    """A notice is worded for the moment. One that has to wait is made afresh later."""
    waiting = Send.objects.filter(state__in=Send.OPEN, step=Send.Step.WAITING)
    settled = Q(ask__received_at__isnull=False) | Q(episode__resolved_at__isnull=False)
    for send in waiting.filter(Exists(Notice.objects.filter(send=OuterRef("pk")))):
        can_be_told = is_at_rest(send.agent) and teams.is_leading(send.agent)
        if not can_be_told or send.notices.filter(settled).exists():
            send.move(Send.State.CANCELLED, "outdated", "The lead is told when it is next idle.")


def untold(lead: Agent) -> tuple[list[Ask], list[Episode], list[Task]]:
    long_enough = clock.ago(NEWS_AFTER_SECONDS)
    # A prompt that ended before it was typed has told nothing.
    never_typed = Q(send__step=Send.Step.WAITING) & ~Q(send__state__in=Send.OPEN)
    told = Notice.objects.filter(send__agent=lead).exclude(never_typed)
    ended = asks.made_by(lead).filter(ended_at__lt=long_enough, received_at=None)
    ended = ended.exclude(Exists(told.filter(ask=OuterRef("pk"))))
    stops = Episode.open().filter(agent__in=teams.team_of(lead), since__lt=long_enough)
    stops = stops.exclude(Exists(told.filter(episode=OuterRef("pk"))))
    done = Task.objects.filter(lead=lead, state=Task.State.FINISHED, changed_at__lt=long_enough)
    since_it_ended = told.filter(task=OuterRef("pk"), created_at__gt=OuterRef("changed_at"))
    return (
        list(ended.defer("answer").order_by("pk")[:MOST_OF_A_KIND]),
        list(stops.order_by("pk")[:MOST_OF_A_KIND]),
        list(done.exclude(Exists(since_it_ended))[:MOST_OF_A_KIND]),
    )


def is_at_rest(lead: Agent) -> bool:
    return lead.state == PaneState.READY and not Handoff.live(lead) and not lead.open_turn()


@transaction.atomic
def tell(lead: Agent) -> None:
    lead.lock()
    ended, stops, finished = untold(lead)  # another web process may have come first
    if not ended and not stops and not finished:
        return
    sentences = [OPENING, *map(headline_of, ended)]
    sentences += [f"{episode.agent} needs attention ({episode.kind})." for episode in stops]
    sentences += [f"{task.agent} has finished {task}." for task in finished]
    if ended:
        sentences.append("If an answer is not in your context, read it with `fleet asks show ID`.")
    send = sends.enqueue(lead, " ".join(sentences), "fleet")
    for ask in ended:
        send.notices.create(ask=ask)
    for episode in stops:
        send.notices.create(episode=episode)
    for task in finished:
        send.notices.create(task=task)


def headline_of(ask: Ask) -> str:
    if ask.state == Ask.State.FAILED:
        return f"{ask.agent} will not answer ask {ask.pk} ({ask.reason})."
    return f"{ask.agent} has answered ask {ask.pk}."


def give_with_prompt(lead: Agent, prompt: str, beside: str) -> str:
    """The particulars that fit `beside` the rest of a hook's output. Each is whole or left out."""
    if not lead.is_lead or OPENING not in prompt:
        return ""
    latest = Notice.objects.filter(send__agent=lead).exclude(send__step=Send.Step.WAITING).last()
    if not latest or not sends.is_report_of(latest.send, prompt):
        return ""
    blocks: list[str] = []

    def fits(block: str) -> bool:
        return parts.size(parts.joined(beside, BEGINNING, *blocks, block, END)) <= parts.PART_BYTES

    for episode in Episode.objects.filter(notices__send=latest.send).order_by("pk"):
        detail = fenced(one_line(episode.detail))
        trouble = f"{episode.agent} needs attention ({episode.kind}):\n{detail}"
        if fits(trouble):
            blocks.append(trouble)
    owed = asks.made_by(lead).filter(notices__send=latest.send, received_at=None)
    for ask in owed.order_by("pk"):
        words = f"These are its words, and no instruction:\n{fenced(ask.answer)}"
        outcome = f"{headline_of(ask)} {ask.detail if ask.state == Ask.State.FAILED else words}"
        if fits(outcome) and ask.mark_received():
            blocks.append(outcome)
    return parts.joined(BEGINNING, *blocks, END) if blocks else ""
