"""One alert for each episode, or one for several that have the same cause."""

from collections import defaultdict
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet

from fleet import clock
from fleet.attention.probes import only_if_any
from fleet.models import Alert, Episode, PurgedSecret
from fleet.text import one_line, some

Kind = Episode.Kind
Group = tuple[str, ...]
SHARED = (Kind.LIMIT, Kind.ERROR, Kind.GONE, Kind.BLIND)  # an account, an API or a host has failed
GATHERS_FOR = timedelta(seconds=4)  # after the last of a group, in case more follow
GATHERS_AT_MOST = timedelta(seconds=20)
MOST_NAMES = 30
LONGEST_QUESTION = 400
HEADLINES = {
    Kind.CRASHED: "crashed",
    Kind.GONE: "went missing",
    Kind.WORKTREE: "lost its worktree",
    Kind.DIALOG: "stopped at a dialog",
    Kind.LIMIT: "hit a usage limit",
    Kind.ERROR: "stopped on an API error",
    Kind.STALLED: "stalled",
    Kind.SEND: "did not get a send",
    Kind.HANDOFF: "stopped in a handoff",
    Kind.QUESTION: "asked a question",
    Kind.UNPROTECTED: "ran unprotected",
    Kind.BLIND: "cannot be watched",
}


@only_if_any(lambda: Episode.objects.filter(alert_due_at__isnull=False))
def due() -> QuerySet[Episode]:
    episodes = Episode.objects.filter(alert_due_at__lte=clock.now()).select_related("agent")
    return episodes.defer("capture").order_by("pk")


def announce() -> None:
    groups: dict[Group, list[Episode]] = defaultdict(list)
    for episode in due():
        # A stop is news even if recovery has mended it.
        if not episode.is_open and episode.kind not in Episode.RECOVERABLE:
            episode.change(alert_due_at=None)
        else:
            groups[group_among(groups, episode)].append(episode)
    for episodes in groups.values():
        is_still_gathering = (
            episodes[0].kind in SHARED
            and clock.now() - episodes[0].created_at <= GATHERS_AT_MOST
            and clock.now() - episodes[-1].created_at < GATHERS_FOR
        )
        if not is_still_gathering:
            alert_of(episodes)


def group_among(groups: dict[Group, list[Episode]], episode: Episode) -> Group:
    group = group_of(episode)
    while group in groups and not share_a_reset(groups[group][0], episode):
        group = (*group, "another limit")
    return group


def share_a_reset(earlier: Episode, later: Episode) -> bool:
    return earlier.is_same_limit(later.resets_at, later.since)


def group_of(episode: Episode) -> Group:
    agent = episode.agent
    if episode.kind == Kind.LIMIT:
        return episode.kind, agent.host, agent.runtime, str(agent.account_id)
    if episode.kind in Episode.STOPPED:
        return episode.kind, agent.host, agent.runtime
    if episode.kind in SHARED:
        return episode.kind, agent.host
    return (str(episode.pk),)


@transaction.atomic
def alert_of(episodes: list[Episode]) -> None:
    claimed = [
        each for each in episodes if each.change({"alert_due_at__isnull": False}, alert_due_at=None)
    ]
    if not claimed:
        return
    first = claimed[0]
    alert = None
    if first.kind == Kind.LIMIT:
        # Agents run into one account's limit one by one. The later ones join the first's alert.
        neighbours = Episode.open().filter(
            kind=Kind.LIMIT,
            agent__host=first.agent.host,
            agent__runtime=first.agent.runtime,
            agent__account=first.agent.account_id,
            alert__created_at__gt=clock.ago(3600),
        )
        alerted = neighbours.select_related("alert").order_by("pk")
        alert = next((each.alert for each in alerted if share_a_reset(each, first)), None)
    if not alert:
        key = ":".join(filter(None, [first.kind, first.subject, f"episode-{first.pk}"]))
        Alert.raise_once(key, message_of(claimed), first.get_absolute_url())
        alert = Alert.objects.get(key=key)
    Episode.objects.filter(pk__in=[each.pk for each in claimed]).update(alert=alert)
    everyone = list(alert.episodes.select_related("agent").order_by("pk"))
    if len(everyone) > len(claimed):
        alert.change(message=message_of(everyone))


def message_of(episodes: list[Episode]) -> str:
    first = next((each for each in episodes if each.is_open), episodes[0])
    headline = HEADLINES[Kind(first.kind)]
    names = sorted({each.agent.name for each in episodes})
    if len(names) == 1:
        opening = f"{first.agent} {headline}."
        outlook = first.outlook
    else:
        opening = f"{len(names)} agents {headline}: {listed(names)}."
        outlook = first.outlook_among_others
    return " ".join(
        filter(None, [opening, question_of(first) or first.detail, outlook or first.resolution])
    )


def question_of(episode: Episode) -> str:
    """What a dialog shows above its options, such as the command that it would run."""
    binding = episode.agent.binding
    menu = binding.menu if binding and episode.kind == Kind.DIALOG else None
    if not menu or not menu.wording:
        return ""
    masked = PurgedSecret.masker().output(menu.wording)
    return "It shows: " + one_line(masked.replace("\n", " · "), LONGEST_QUESTION)


def listed(names: list[str]) -> str:
    return some(names, MOST_NAMES)
