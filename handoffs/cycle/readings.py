"""How full a context is. The runtime's own figure comes first, and else its transcript's."""

from django.db import IntegrityError, transaction

from fleet.hooks.reports import HookEvent
from fleet.models import Agent, Session
from handoffs.cycle import contexts
from handoffs.models import ContextReading, ModelReply
from handoffs.transcripts import prices

Source = ContextReading.Source


def record(agent: Agent, event: HookEvent, last: ContextReading | None) -> ContextReading | None:
    """A figure that we have seen, or one from before anything happened in this session, is old.

    It is given the runtime's last figure, and returns the one that is last now.
    """
    session = agent.session
    if not session or not contexts.has_been_used(agent, session):
        return last
    if last and last.key == event.usage_key:
        return last
    tokens = event.usage_tokens
    if event.usage_percent is not None:
        return keep(session, event.usage_key, event.usage_percent, tokens, Source.RUNTIME) or last
    percent = share_of_window(tokens, latest_reply(agent))
    keep(session, event.usage_key, percent, tokens, Source.TRANSCRIPT)
    return last


def record_from_transcript(agent: Agent) -> None:
    """Never in a transaction, since a new model has to be looked up."""
    session = agent.session
    if not session or session.ended_at:
        return
    reply = latest_reply(agent)
    if not reply or reply.at < session.created_at:
        return
    if not reply.window and not prices.has_just_failed(reply.model):  # hooks wait behind a look-up
        prices.look_up([reply.model])
    tokens = reply.context_tokens
    percent = share_of_window(tokens, reply)
    if (percent, tokens) == (session.context_percent, session.context_tokens):
        return
    with transaction.atomic():
        agent.lock()
        # The runtime's own figure may have come during the look-up.
        if not is_from_this_process(last_by_runtime(agent), agent):
            keep(session, f"{reply.key}:{tokens}", percent, tokens, Source.TRANSCRIPT)


def last_by_runtime(agent: Agent) -> ContextReading | None:
    return agent.readings.filter(source=Source.RUNTIME).exclude(percent=None).order_by("pk").last()


def is_from_this_process(reading: ContextReading | None, agent: Agent) -> bool:
    return bool(reading and agent.binding and reading.created_at >= agent.binding.created_at)


def latest_reply(agent: Agent) -> ModelReply | None:
    own = agent.replies.filter(subagent="", calls=1, transcript__imported=False)
    with_figures = own.exclude(input=0, cache_read=0, cache_write=0)
    return with_figures.order_by("at", "pk").last()


def share_of_window(tokens: int | None, reply: ModelReply | None) -> float | None:
    if tokens is None or not reply:
        return None
    if reply.window:
        return 100 * tokens / reply.window
    listed = prices.window_of(reply.model)
    if not listed or tokens - reply.output > listed:  # then it runs with a larger one
        return None
    return 100 * tokens / listed


def keep(
    session: Session, key: str, percent: float | None, tokens: int | None, source: Source
) -> ContextReading | None:
    try:
        with transaction.atomic():
            reading = ContextReading.objects.create(
                agent_id=session.agent_id, key=key, percent=percent, source=source
            )
    except IntegrityError:  # we have seen it
        return None
    session.change(context_percent=percent, context_tokens=tokens)
    return reading
