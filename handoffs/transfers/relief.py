"""Transferring the work of an agent whose usage limit lasts too long."""

from datetime import timedelta

from django.db import transaction

from fleet import agents, attention, clock, dispatch
from fleet.access import Caller
from fleet.attention import recovery_policy
from fleet.attention.recovery_prompts import AUTHOR
from fleet.errors import Problem
from fleet.models import Agent, Alert, Episode, RecoveryPolicy, Role
from fleet.terminal.screen import PaneState
from handoffs import holdings
from handoffs.models import Handoff, Transfer
from handoffs.transfers import beginning, new_takers

LOOK_AGAIN_SECONDS = 5  # at a fallback that is not free
PASSING_REFUSALS = ("transfer-live", "transfer-circle", "handoff-live", "no-pane")


def relieve(episode: Episode) -> bool:
    """True while its work is being moved. Until the fallback is free, recovery goes on trying."""
    agent = episode.agent
    if holdings.why_not_resumed(agent):
        return True
    policy = recovery_policy.policy_of(agent)
    if agent.is_as_restored:
        return False
    if agent.transfers_given.filter(automatic=True, created_at__gte=episode.created_at).exists():
        return False  # once for each limit, so that a person's cancel holds
    wait = seconds_until_too_long(episode, policy)
    if wait is None:
        return False
    if wait > 0:
        dispatch.look_again(agent, wait)
        return False
    if not has_free_fallback(agent, policy):
        dispatch.look_again(agent, LOOK_AGAIN_SECONDS)
        return False
    return begin(episode, policy)


def has_free_fallback(agent: Agent, policy: RecoveryPolicy) -> bool:
    if not policy.fallback:
        return not any(map(is_limited, new_takers.sharing_account(agent, policy.fallback_runtime)))
    taker = agents.everyone().get(pk=policy.fallback.pk)
    is_ready = taker.asleep or taker.state == PaneState.READY
    return is_ready and not (is_limited(taker) or Handoff.live(taker) or holdings.live_to(taker))


def seconds_until_too_long(episode: Episode, policy: RecoveryPolicy) -> float | None:
    """None if the limit will end in time. With no known reset, only waiting tells."""
    now = clock.now()
    too_long = episode.since + timedelta(minutes=policy.fallback_minutes)
    if episode.resets_at and episode.resets_at > now:
        return 0 if episode.resets_at > too_long else None
    if episode.resets_at and not has_failed_since_reset(episode):
        return None
    return (too_long - now).total_seconds()


def has_failed_since_reset(episode: Episode) -> bool:
    return bool(episode.failed_at and episode.resets_at and episode.failed_at > episode.resets_at)


def is_limited(agent: Agent) -> bool:
    """A limit outlasts its episode if the work was moved. So two never pass work to and fro."""
    if agent.standing_stop():
        return True
    limit = agent.episodes.filter(kind=Episode.Kind.LIMIT).order_by("pk").last()
    if not limit or not limit.resolved_at:
        return False
    if agent.turn_ended_at and agent.turn_ended_at >= limit.resolved_at:
        return False
    if not agent.transfers_given.filter(handed_at__range=(limit.since, limit.resolved_at)).exists():
        return False
    unknown_reset = limit.resolved_at + timedelta(minutes=RecoveryPolicy.FALLBACK_MINUTES)
    return (limit.resets_at or unknown_reset) > clock.now()


def begin(episode: Episode, policy: RecoveryPolicy) -> bool:
    giver, fallback = episode.agent, policy.fallback
    # To name a fallback for a single agent is to mean it, whatever its repository.
    anyway = policy.agent_id is not None and fallback != recovery_policy.policy_of(None).fallback
    try:
        with transaction.atomic():
            recovery = Caller(AUTHOR, Role.OPERATOR)
            taker = fallback or new_takers.add(recovery, giver, policy.fallback_runtime)
            transfer = beginning.begin(
                giver, taker, AUTHOR, anyway=anyway, automatic=True, starts_taker=not fallback
            )
            attention.withdraw_try(episode, f"Its work is going to {taker}.")
            recovery.audit("transfer", giver, f"{transfer}: to its fallback, {taker}")
    except Problem as refusal:
        if refusal.code in PASSING_REFUSALS:
            dispatch.look_again(giver, LOOK_AGAIN_SECONDS)
        elif fallback:
            record_refusal(giver, fallback, refusal)
        else:  # what it says may quote a command, which stays out of alerts
            said = (
                f"No {policy.fallback_runtime} agent can take the work of {giver}: {refusal.code}."
            )
            Alert.raise_once(f"fallback:{episode.pk}", said, giver.get_absolute_url())
        return False
    return True


@transaction.atomic
def record_refusal(giver: Agent, taker: Agent, refusal: Problem) -> None:
    """As a transfer that failed, or nobody would learn why the fallback never took over."""
    transfer = Transfer.objects.create(
        giver=giver,
        taker=taker,
        requested_by=AUTHOR,
        automatic=True,
        state=Transfer.State.FAILED,
        reason=refusal.code,
        detail=refusal.detail,
        deadline=clock.now(),
    )
    transfer.record(Transfer.Move.FAIL, refusal.code, refusal.detail)


def why_needless(transfer: Transfer, giver: Agent) -> str:
    """Why a fallback's transfer is dropped, before the work has changed hands."""
    if not transfer.automatic:
        return ""
    if holdings.went_on_after(giver, transfer.created_at):
        return f"Someone prompted {giver} first."
    limit = giver.episodes.filter(kind=Episode.Kind.LIMIT).order_by("pk").last()
    if limit and limit.is_open and limit.resets_at and limit.resets_at < clock.now():
        return "" if has_failed_since_reset(limit) else f"The limit of {giver} was reset first."
    return ""
