"""The board, the console, an episode's page and the timeline."""

from datetime import timedelta
from typing import NamedTuple

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from fleet import clock, sends
from fleet.attention import needs
from fleet.attention.needs import Need
from fleet.models import Agent, Alert, Episode, Role, Send, Turn
from fleet.quota import showing
from fleet.terminal.transcripts.entries import Kind as EntryKind
from fleet.web.api import Request
from fleet.web.pages import allow, paged
from fleet.web.sharing import shared_by_viewers
from fleet.web.submitting import is_htmx
from handoffs.board import activity
from handoffs.board.forms import SHORTEST_SPAN, BoardFilter, TimelineFilter
from handoffs.board.marks import marks_of
from handoffs.board.stops import OpenQuestions, questions_of, settled_since
from handoffs.board.timeline_chart import Span, lanes_for, ticks_for
from handoffs.models import Handoff
from handoffs.sessions.stretches import address_of

Kind = Episode.Kind
MOST_CARDS = 50
CARDS_ON_THE_BOARD = 8
SENDS_ON_A_CARD = 3
DEFAULT_SPAN = timedelta(hours=24)
MARGIN = 0.03  # of the span, before its first mark
WRITTEN_EARLY_BY = timedelta(seconds=2)  # a runtime may date a prompt before its hook


class Card(NamedTuple):
    """A need, with the records whose own forms settle it."""

    need: Need
    sends: list[Send]
    handoff: Handoff | None
    at_dialog: Agent | None
    questions: OpenQuestions

    @property
    def settled_at(self) -> str:
        """The page that has this card's controls."""
        need = self.need
        if need.kind == Kind.QUESTION or need.kind not in Kind.values:
            return need.path
        return need.episodes[0].get_absolute_url()


@allow(Role.COORDINATOR)
@shared_by_viewers
def board(request: Request) -> HttpResponse:
    filters = BoardFilter(request.GET)
    since = filters.beginning
    page = paged(request, filters.narrow(activity.in_teams()))
    context = {
        "filters": filters,
        "page": page,
        "sheet": activity.sheet_for(page["items"], since),
        "accounts": showing.present(),
        "settled": settled_since(since),
    }
    if is_htmx(request):
        return render(request, "fleet/parts/agents.html", context)
    return render(request, "fleet/board.html", context | attention(CARDS_ON_THE_BOARD))


@allow(Role.COORDINATOR)
def console_page(request: Request) -> HttpResponse:
    alerts = Alert.objects.order_by("-pk")[:10]
    return render(request, "fleet/console.html", {"alerts": alerts, **attention()})


@allow(Role.COORDINATOR)
@shared_by_viewers
def attention_items(request: Request) -> HttpResponse:
    most = CARDS_ON_THE_BOARD if "brief" in request.GET else MOST_CARDS
    return render(request, "fleet/parts/attention_items.html", attention(most))


@allow(Role.COORDINATOR)
def episode_page(request: Request, pk: int) -> HttpResponse:
    """Where an alert leads. It settles what is open, and says how the rest ended."""
    episode = get_object_or_404(Episode.objects.select_related("agent"), pk=pk)
    own_needs = [need for need in needs.present() if episode in need.episodes]
    akin = Q(pk__in=[each.pk for need in own_needs for each in need.episodes])
    if episode.alert_id:
        akin |= Q(alert=episode.alert_id)
    others = Episode.objects.filter(akin).exclude(pk=pk).select_related("agent").defer("capture")
    context = {
        "episode": episode,
        "still_stands": Episode.left_standing().filter(pk=pk).exists(),
        "cards": cards_for([needs.need_for([episode])] if episode.is_open else []),
        "others": others.order_by("agent__name", "pk"),
        "can_revive_all": others.filter(kind__in=Episode.DOWN, resolved_at=None).exists(),
    }
    return render(request, "fleet/episode.html", context)


def attention(most: int = MOST_CARDS) -> dict[str, object]:
    present = needs.present()
    return {
        "cards": cards_for(present[:most]),
        "left_out": len(present[most:]),
        "down": sum(len(need.agents) for need in present if need.is_down),
        "is_brief": most < MOST_CARDS,
        "doubt": needs.doubt(),
    }


def cards_for(shown: list[Need]) -> list[Card]:
    waiting = sends.listing().select_related("agent__binding").filter(state__in=Send.OPEN)
    sends_by_id = waiting.in_bulk(ids_in(shown, Kind.SEND))
    handoffs_by_id = Handoff.objects.select_related("agent").in_bulk(ids_in(shown, Kind.HANDOFF))
    at_dialogs = [need.episodes[0].agent_id for need in shown if need.kind == Kind.DIALOG]
    agents_by_id = Agent.objects.select_related("binding").in_bulk(at_dialogs)

    def card_for(need: Need) -> Card:
        its_sends = [sends_by_id[pk] for pk in ids_in([need], Kind.SEND) if pk in sends_by_id]
        its_handoffs = [handoffs_by_id.get(pk) for pk in ids_in([need], Kind.HANDOFF)]
        return Card(
            need,
            sends=its_sends[:SENDS_ON_A_CARD],
            handoff=its_handoffs[0] if its_handoffs else None,
            at_dialog=agents_by_id[need.episodes[0].agent_id] if need.kind == Kind.DIALOG else None,
            questions=questions_of(need),
        )

    return [card_for(need) for need in shown]


def ids_in(shown: list[Need], kind: Episode.Kind) -> list[int]:
    """Of the sends or the handoffs that their episodes are about."""
    subjects = (each.subject for need in shown for each in need.episodes if each.kind == kind)
    return [int(subject) for subject in subjects if subject.isdecimal()]


@allow(Role.COORDINATOR)
@shared_by_viewers
def timeline(request: Request) -> HttpResponse:
    filters = TimelineFilter(request.GET)
    if not filters.is_valid():  # another span would mislead
        return render(request, "handoffs/timeline.html", {"filters": filters})

    page = paged(request, filters.narrow(activity.in_teams()))
    until = filters.chosen["until"] or clock.now()
    asked_for = filters.chosen["since"] or until - DEFAULT_SPAN
    since, marks = marks_of(page["items"], asked_for, until)
    is_cut = since > asked_for
    if marks and not filters.chosen["since"]:
        length = max((until - marks[0].began_at) * (1 + MARGIN), SHORTEST_SPAN)
        since = max(since, until - length)
    span = Span(since, until, filters.chosen["tz"])
    context = {
        "filters": filters,
        "page": page,
        "span": span,
        "is_cut": is_cut,
        "lanes": lanes_for(page["items"], marks, span),
        "ticks": ticks_for(span),
    }
    if is_htmx(request):
        return render(request, "handoffs/parts/timeline.html", context)
    return render(request, "handoffs/timeline.html", context)


@allow(Role.COORDINATOR)
def turn_link(request: Request, pk: int) -> HttpResponse:
    """To the turn's place in its session, or as near to it as the transcript allows."""
    turn = get_object_or_404(Turn.objects.select_related("agent"), pk=pk)
    during = (turn.started_at - WRITTEN_EARLY_BY, turn.ended_at or clock.now())
    entry = turn.agent.entries.filter(at__range=during, subagent="", kind=EntryKind.PROMPT).first()
    if entry:
        return redirect(address_of(entry))
    sessions = turn.agent.sessions.filter(created_at__lte=turn.started_at)
    return redirect(sessions.order_by("created_at").last() or turn.agent)
