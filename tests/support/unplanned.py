"""Making a real CLI compact by itself."""

from fleet.terminal import runtimes
from fleet.terminal.runtime import Event
from tests.support import until


def compact_unplanned(agent, number):
    """Fill the context, and give one more prompt. Returns all that the model then had."""
    compactions = len(agent.requests("compact"))
    is_unreported = runtimes.get(agent.runtime).briefs_on == Event.PROMPT
    rescues = rescues_of(agent) if is_unreported else 0
    prompts = [f"TOKENS {agent.cli.nearly_full} fill {number}.", f"go on {number}."]
    for prompt in prompts:
        agent.type(prompt)
        turn = agent.turn_with(prompt)
    until(lambda: len(agent.requests("compact")) > compactions, 30, agent.screen)
    if is_unreported:  # the briefing goes with the first prompt after the compaction is found
        until(lambda: rescues_of(agent) > rescues, 30, agent.screen)
        agent.type(f"and on {number}.")
        turn = agent.turn_with(f"and on {number}.")
    return "\n".join(turn["context"])


def rescues_of(agent):
    return len(agent.api.get("/rescues")["items"])


def missing_lines(text, context):
    briefing = context[context.find("Briefing for") :] if "Briefing for" in context else ""
    return [line for line in text.splitlines() if line not in briefing]


def briefed(turn):
    """What hooks added to the model's context."""
    return "\n".join(text for text in turn["context"] if "Briefing for" in text)


def carried_part(context):
    """Of the latest briefing. The CLI may keep a prompt by itself, which would prove nothing."""
    return context.rpartition("## Carried from your transcript")[2].partition("## End of what")[0]
