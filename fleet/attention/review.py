"""Keeping the episodes in step with their causes. Every web process does, and they all agree."""

from collections.abc import Callable, Iterable

from django.db.models import QuerySet

from fleet import clock
from fleet.attention import announcing
from fleet.attention.probes import only_if_any
from fleet.models import Agent, Cause, Episode

Kind = Episode.Kind
Key = tuple[int, str, str]
Source = Callable[[], Iterable[Cause]]
RESOLUTIONS = {
    Kind.DIALOG: "The dialog closed.",
    Kind.STALLED: "It moved on.",
    Kind.WORKTREE: "It has a worktree again, or no longer needs one.",
    Kind.UNPROTECTED: "Its hooks have loaded, or its process has ended.",
    Kind.BLIND: "It can be seen again.",
    Kind.QUESTION: "No question is open any more.",
    Kind.SEND: "The send was settled.",
    Kind.HANDOFF: "The handoff went on, or was settled.",
}


def review(sources: Iterable[Source]) -> None:
    """The episodes are read first. Or one that has just been resolved might be opened again."""
    standing = {(each.agent_id, each.kind, each.subject): each for each in standing_episodes()}
    present = present_causes(sources)
    for key, episode in standing.items():
        if key not in present:
            episode.resolve(RESOLUTIONS[Kind(episode.kind)])
        elif episode.detail != present[key].detail:
            episode.change(detail=present[key].detail, path=path_of(present[key]))
    new = [episode_of(cause) for key, cause in present.items() if key not in standing]
    Episode.objects.bulk_create(new, ignore_conflicts=True)
    announcing.announce()


def episode_of(cause: Cause) -> Episode:
    """Whether it alerts is settled here, since a lost worker may be back when alerts go out."""
    alert_due_at = cause.since + cause.alert_after if cause.alert_after else clock.now()
    return Episode(
        agent_id=cause.agent_id,
        kind=cause.kind,
        subject=cause.subject,
        since=cause.since,
        detail=cause.detail,
        path=path_of(cause),
        alert_due_at=None if cause.follows_lost_worker else alert_due_at,
    )


def with_a_cause_in_rows() -> QuerySet[Episode]:
    return Episode.objects.filter(cause_stands=True).exclude(kind__in=Episode.RECOVERABLE)


standing_episodes = only_if_any(with_a_cause_in_rows)(with_a_cause_in_rows)


def present_causes(sources: Iterable[Source]) -> dict[Key, Cause]:
    """Where two sources tell of one thing, the first says why."""
    present: dict[Key, Cause] = {}
    for source in sources:
        for cause in source():
            present.setdefault((cause.agent_id, cause.kind, cause.subject), cause)
    return present


def still_standing(episodes: list[Episode], sources: Iterable[Source]) -> list[Episode]:
    """Without those that the next review will resolve."""
    if all(episode.kind in Episode.RECOVERABLE for episode in episodes):
        return episodes
    present = present_causes(sources)
    return [
        each
        for each in episodes
        if each.kind in Episode.RECOVERABLE or (each.agent_id, each.kind, each.subject) in present
    ]


def path_of(cause: Cause) -> str:
    return cause.path or Agent.objects.only("name").get(pk=cause.agent_id).get_absolute_url()
