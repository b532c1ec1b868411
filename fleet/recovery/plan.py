"""When recovery takes its next try, or why it takes none. This follows from the rows alone."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.db.models import Sum

from fleet import clock
from fleet.attention import recovery_policy
from fleet.models import Agent, Episode, Send
from fleet.terminal.screen import LimitNotice
from handoffs import holdings

LONGEST_GAP = timedelta(minutes=30)
MOST_TRIES_AFTER_AN_ERROR = 5
MOST_TRIES_TO_SIGN_IN = 3  # such an error passes if another process was renewing the login
GOES_ON_WITHIN = timedelta(minutes=3)  # of the reset, if a runtime counts down to it
BETWEEN_REVIVALS = timedelta(seconds=5)  # times the tries so far
HOUR = 3600
RESTORED = "It was restored from a backup, so recovery waits until it is prompted or started."


class Plan(NamedTuple):
    outlook: str
    at: datetime | None = None


def renew(episode: Episode) -> Plan:
    plan = for_revival(episode) if episode.kind in Episode.DOWN else for_prompt(episode)
    if episode.kind == Episode.Kind.LIMIT:
        plan = plan._replace(outlook=f"{plan.outlook} {sends_behind(episode)}".strip())
    if plan != (episode.outlook, episode.next_try_at):
        episode.change({"resolved_at": None}, outlook=plan.outlook, next_try_at=plan.at)
    return plan


def sends_behind(limit: Episode) -> str:
    queued = Send.objects.filter(agent=limit.agent_id, state=Send.State.QUEUED)
    count = sum(pk != limit.send_id for pk in queued.values_list("pk", flat=True))
    return {0: "", 1: "1 send waits."}.get(count, f"{count} sends wait.")


def is_being_tried(episode: Episode) -> bool:
    return episode.tried_at is not None and episode.tried_at > episode.last_failure


def why_not_prompted(agent: Agent) -> str:
    if agent.is_as_restored:
        return RESTORED
    return holdings.why_not_resumed(agent)


def was_prompted_since(episode: Episode) -> bool:
    prompted_at = episode.agent.prompted_at
    return prompted_at is not None and prompted_at > episode.last_failure


def notice_at(episode: Episode) -> LimitNotice | None:
    binding = episode.agent.binding if episode.kind == Episode.Kind.LIMIT else None
    return binding.limit_notice if binding else None


def over_at(limit: Episode) -> datetime:
    """When it is worth prompting again, and a runtime that goes on by itself has had its chance."""
    reset = limit.resets_at or limit.last_failure + LONGEST_GAP
    return reset + GOES_ON_WITHIN if notice_at(limit) == LimitNotice.COUNTDOWN else reset


def for_prompt(episode: Episode) -> Plan:
    if was_prompted_since(episode):
        return Plan("It has been prompted, and has not answered yet.")
    if notice_at(episode) in (LimitNotice.RETRY, LimitNotice.CONFIRMATION):
        return Plan(f"{episode.agent.terminal.label} keeps trying by itself.")
    by_itself = f"{episode.agent.terminal.label} goes on by itself after the reset."
    counts_down = notice_at(episode) == LimitNotice.COUNTDOWN
    if not recovery_policy.policy_of(episode.agent).is_auto and not episode.countdown_cancelled:
        if counts_down:
            return Plan(by_itself)
        return Plan("It waits for a prompt. Under `fleet recovery auto` it would get one.")
    guarded = why_not_prompted(episode.agent)
    if guarded:
        return Plan(guarded)
    if is_being_tried(episode):
        if episode.send and episode.send.is_open:
            return Plan("Recovery's prompt is on its way.")
        return Plan(
            "Recovery's prompt did not start a turn, so it has stood down. Prompt it to go on."
        )
    if episode.is_hopeless and episode.tries >= MOST_TRIES_TO_SIGN_IN:
        return Plan("Its sign-in or billing error has not passed. Mend it, then prompt the agent.")
    if episode.kind == Episode.Kind.ERROR and episode.tries >= MOST_TRIES_AFTER_AN_ERROR:
        return Plan(f"Recovery has stopped after {episode.tries} tries. Prompt it to go on.")
    # A reset that has been waited for once, in vain, is no excuse for a tight loop.
    doubling = timedelta(seconds=settings.FLEET_RETRY_SECONDS * 2 ** min(episode.tries, 20))
    after_a_gap = episode.last_failure + min(doubling, LONGEST_GAP)
    if counts_down:
        outlook = f"{by_itself} If it does not, recovery prompts it."
        return Plan(outlook, max(over_at(episode), after_a_gap))
    reset = episode.resets_at
    if reset and (not episode.tries or reset > after_a_gap):
        return Plan("Recovery prompts it after the reset.", reset)
    return Plan("Recovery tries again at growing gaps.", after_a_gap)


def for_revival(episode: Episode) -> Plan:
    if is_being_tried(episode):
        return Plan("It is being revived.")
    if not recovery_policy.policy_of(episode.agent).is_auto:
        return Plan(episode.way_back)
    if episode.agent.is_as_restored:
        return Plan(f"{RESTORED} {episode.way_back}")
    if episode.is_hopeless:
        return Plan(f"Recovery has stopped. {episode.way_back}")
    return Plan("Recovery revives it.", episode.last_failure + BETWEEN_REVIVALS * episode.tries)


def has_revivals_left(agent: Agent) -> bool:
    lately = agent.episodes.filter(kind__in=Episode.DOWN, tried_at__gt=clock.ago(HOUR))
    taken = lately.aggregate(tries=Sum("tries"))["tries"] or 0
    return taken < settings.FLEET_REVIVALS_AN_HOUR
