"""Who needs someone. One table of episodes feeds the board, the commands and the alerts.

causes      what the rows say is wrong at this moment
review      opens an episode for each new cause, and resolves those whose cause has gone
probes      spares the review each query that could find nothing
announcing  one alert for each episode, or for several that have one cause
"""

from django.db import transaction
from django.db.models import Case, Prefetch, QuerySet, When

from fleet import clock, dispatch
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Episode, Send


def by_urgency(episodes: QuerySet[Episode]) -> QuerySet[Episode]:
    ranks = [When(kind=kind, then=rank) for rank, kind in enumerate(Episode.Kind)]
    return episodes.order_by(Case(*ranks), "since", "pk")


def open_episodes() -> QuerySet[Episode]:
    return by_urgency(Episode.open().select_related("agent"))


def with_episodes(agents: QuerySet[Agent]) -> QuerySet[Agent]:
    """So that `most_pressing` makes no query for each of them."""
    episodes = by_urgency(Episode.open().defer("capture"))
    return agents.prefetch_related(Prefetch("episodes", episodes, to_attr="open_episodes"))


def most_pressing(agent: Agent) -> Episode | None:
    fetched: list[Episode] | None = getattr(agent, "open_episodes", None)
    if fetched is not None:
        return next(iter(fetched), None)
    return open_episodes().filter(agent=agent).first()


def find(pk: int) -> Episode:
    episode = Episode.objects.select_related("agent").filter(pk=pk).first()
    if not episode:
        raise Problem("not-found", f"There is no episode {pk}. See `fleet attention`.", 404)
    return episode


@transaction.atomic
def dismiss(caller: Caller, episode: Episode) -> None:
    """A person has seen it, and leaves things as they are. Recovery stands down."""
    episode.agent.lock()
    episode.refresh_from_db()
    dismissed = episode.change(
        {"resolved_at": None},
        resolved_at=clock.now(),
        resolution=f"{caller.name} dismissed it.",
        is_dismissed=True,
        cause_stands=episode.kind not in Episode.RECOVERABLE,
        alert_due_at=None,
        next_try_at=None,
        outlook="",
    )
    if not dismissed:
        raise Problem("episode-over", f"That is settled already. {episode.resolution}", 409)
    withdraw_try(episode, f"{caller.name} dismissed the stop.")
    caller.audit("dismiss attention", episode.agent, f"{episode.kind}, episode {episode.pk}")


def withdraw_try(episode: Episode, why: str) -> None:
    """Recovery's prompt is not typed, unless it has been already."""
    send = episode.send
    if send and not send.typed and send.move(Send.State.CANCELLED, "recovery", why):
        dispatch.nudge(episode.agent)


def end_stop(episode: Episode, resolution: str) -> None:
    withdraw_try(episode, resolution)
    episode.resolve(resolution)
