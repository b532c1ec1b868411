"""Stored model replies, with no file behind them."""

import uuid

from fleet import clock


def reply(agent, model="claude-haiku-4-5", at=None, folder="", **tokens):
    transcript, _ = agent.transcripts.get_or_create(path=f"/{agent}/{folder}", folder=folder)
    figures = {"input": 0, "output": 0, "cache_read": 0, "cache_write": 0} | tokens
    return agent.replies.create(
        session=agent.session,
        transcript=transcript,
        key=uuid.uuid4().hex,
        at=at or clock.now(),
        model=model,
        **figures,
    )
