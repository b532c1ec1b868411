"""How full a context is. The runtime's own figure comes first, and else its transcript's."""

from django.db import transaction

from fleet.models import Agent, Session
from fleet.reports import HookEvent
from handoffs.cycle import contexts
from handoffs.models import ContextReading, ModelReply
from handoffs.transcripts import prices

Source = ContextReading.Source


def record(agent: Agent, event: HookEvent) -> None:
    """A figure that we have seen, or one from before anything happened in this session, is old."""
    session = agent.session
    if not session or not contexts.has_been_used(agent, session):
        return
    tokens = event.usage_tokens
    if event.usage_percent is not None:
        keep(session, event.usage_key, event.usage_percent, tokens, Source.RUNTIME)
        return
    percent = share_of_window(tokens, latest_reply(agent))
    keep(session, event.usage_key, percent, tokens, Source.TRANSCRIPT)


def record_from_transcript(agent: Agent) -> None:
    """Never in a transaction, since a new model has to be looked up."""
    session = agent.session
    if not session or session.ended_at or runtime_gives_figure(agent):
        return
    reply = latest_reply(agent)
    if not reply or reply.at < session.created_at:
        return
    if not reply.window:
        prices.look_up([reply.model])
    tokens = reply.context_tokens
    percent = share_of_window(tokens, reply)
    if (percent, tokens) == (session.context_percent, session.context_tokens):
        return
    with transaction.atomic():
        agent.lock()
        if not runtime_gives_figure(agent):  # it may have come during the look-up
            keep(session, f"{reply.key}:{tokens}", percent, tokens, Source.TRANSCRIPT)


def runtime_gives_figure(agent: Agent) -> bool:
    """Whether the present process has ever said what share of its window is used."""
    if not agent.binding:
        return False
    own = agent.readings.filter(source=Source.RUNTIME, created_at__gte=agent.binding.created_at)
    return own.exclude(percent=None).exists()


def latest_reply(agent: Agent) -> ModelReply | None:
    own = agent.replies.filter(subagent="", transcript__imported=False)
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
) -> None:
    _, is_new = ContextReading.objects.get_or_create(
        agent_id=session.agent_id, key=key, defaults={"percent": percent, "source": source}
    )
    if is_new:
        session.change(context_percent=percent, context_tokens=tokens)
