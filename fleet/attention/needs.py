"""What needs a person now, as they would count it: twenty agents at one limit are one thing."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from django.conf import settings
from django.db.models import Max
from django.urls import reverse

from fleet import agents, attention, clock
from fleet.attention import announcing, causes, rounds
from fleet.models import Agent, Episode, Send, Socket, Worker

Kind = Episode.Kind
WORKER = "worker"
SOCKET = "socket"


@dataclass
class Need:
    kind: str  # an episode's, or else `worker` or `socket`
    since: datetime | None
    detail: str
    path: str
    episodes: list[Episode] = field(default_factory=list)  # the most pressing first

    @property
    def url(self) -> str:
        return f"{settings.FLEET_PUBLIC_URL}{self.path}"

    @cached_property
    def agents(self) -> list[Agent]:
        return sorted({episode.agent for episode in self.episodes}, key=str)

    @property
    def is_down(self) -> bool:
        return self.kind in Episode.DOWN

    @property
    def outlook(self) -> str:
        """What recovery does next, or why it does nothing."""
        if len(self.agents) > 1:
            return said_by_each(self.episodes, "outlook_among_others")
        return said_by_each(self.episodes, "outlook")

    @property
    def resets_at(self) -> datetime | None:
        return min((each.resets_at for each in self.episodes if each.resets_at), default=None)

    @property
    def next_try_at(self) -> datetime | None:
        return min((each.next_try_at for each in self.episodes if each.next_try_at), default=None)


def present(agent: Agent | None = None) -> list[Need]:
    """The most pressing first. A lost worker comes before all, since it hides the rest."""
    lost = lost_workers()
    sockets = Socket.objects.exclude(host__in=list(lost))
    open_episodes = attention.open_episodes().defer("capture")
    if agent:
        lost = {host: need for host, need in lost.items() if host == agent.host}
        sockets = sockets.filter(agents=agent)
        open_episodes = open_episodes.filter(agent=agent)

    unprotected = {each.agent_id for each in open_episodes if each.kind == Kind.UNPROTECTED}
    episodes = []
    for episode in open_episodes:
        if episode.kind == Kind.BLIND and episode.agent.host in lost:
            lost[episode.agent.host].episodes.append(episode)
        elif episode.detail != causes.SILENT_HOOKS or episode.agent_id not in unprotected:
            episodes.append(episode)

    needs = list(lost.values())
    # A socket's trouble is listed until its agents have episodes that say the same.
    said = {episode.detail for episode in episodes if episode.kind == Kind.BLIND}
    for socket in sockets.filter(pk__in=causes.live().values("socket")):
        if socket.trouble and socket.trouble not in said:
            since = None if socket.error else socket.seen_at
            needs.append(Need(SOCKET, since, socket.trouble, reverse("console")))

    open_sends = Send.objects.filter(state__in=Send.OPEN).values_list("pk", flat=True)
    waiting = set(map(str, open_sends))
    groups = defaultdict(list)
    for episode in episodes:
        groups[cause_of(episode, waiting)].append(episode)
    return needs + [need_for(group) for group in groups.values()]


def lost_workers() -> dict[str, Need]:
    """By host. With no worker anywhere, this host lacks one."""
    served = Worker.served_hosts()
    unserved = agents.awake_in_tmux().exclude(host__in=served).values_list("host")
    last_seen = dict(unserved.annotate(Max("socket__seen_at")).order_by("host"))
    if not served and not last_seen:
        last_seen[settings.FLEET_HOST] = None
    lost = {}
    for host, moment in last_seen.items():
        detail = (
            f"No worker is running on {host}, so nothing there is watched, typed or recovered. "
            "Run `fleet up` or `fleet worker` there."
        )
        lost[host] = Need(WORKER, moment, detail, reverse("console"))
    return lost


def need_for(episodes: list[Episode]) -> Need:
    first = episodes[0]
    paths = {episode.path for episode in episodes}
    detail = said_by_each(episodes, "detail")
    if first.kind == Kind.QUESTION and len(episodes) > 1:
        detail = "They have open questions."
    return Need(
        kind=first.kind,
        since=min(episode.since for episode in episodes),
        detail=detail,
        path=first.path if len(paths) == 1 else first.get_absolute_url(),
        episodes=episodes,
    )


def cause_of(episode: Episode, waiting_sends: set[str]) -> tuple[str, ...]:
    """It is the same for episodes that one act would settle, or that are settled in one place."""
    is_a_waiting_send = episode.kind == Kind.SEND and episode.subject in waiting_sends
    if episode.kind == Kind.DIALOG or is_a_waiting_send:
        return ("pane", episode.agent.name)
    if episode.kind == Kind.QUESTION and not episode.subject:  # a task's is answered at its agent
        return (episode.kind,)
    if episode.kind == Kind.BLIND:
        return (episode.kind, episode.agent.host, episode.detail)
    return announcing.group_of(episode)


def said_by_each(episodes: list[Episode], sentence: str) -> str:
    """Each sentence once, after the names of those that it is about if it is not about all."""
    names_by_sentence = defaultdict(list)
    for episode in episodes:
        names_by_sentence[getattr(episode, sentence)].append(episode.agent.name)
    is_about_one_agent = len({episode.agent_id for episode in episodes}) == 1
    if is_about_one_agent or len(names_by_sentence) == 1:
        return " ".join(filter(None, names_by_sentence))
    return " ".join(
        f"{announcing.listed(sorted(names))}: {said}"
        for said, names in names_by_sentence.items()
        if said
    )


def doubt() -> str:
    """Why an empty list would not prove that nothing needs anyone."""
    if time.time() - rounds.progress.last_whole_round >= rounds.CURRENT_SECONDS:
        return "The server has not checked on agents lately. If this lasts, look at its log."
    arriving = Worker.alive().filter(created_at__gt=clock.ago(causes.PATIENCE)).first()
    if arriving:
        return f"The worker on {arriving.host} has just started, and is still looking."
    return ""
