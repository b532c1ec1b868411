"""Making a real CLI compact by itself."""

from tests.support import until


def compact_unplanned(agent, number):
    """Fill the context, and give one more prompt. Returns all that the model then had."""
    compactions = len(agent.requests("compact"))
    prompts = [f"TOKENS {agent.cli.nearly_full} fill {number}.", f"go on {number}."]
    if agent.runtime == "gemini":  # it compacts after the prompt's hook, and has none of its own
        prompts.append(f"and on {number}.")
    for prompt in prompts:
        agent.type(prompt)
        turn = agent.turn_with(prompt)
    until(lambda: len(agent.requests("compact")) > compactions, 1, agent.screen)
    return "\n".join(turn["context"])


def missing_lines(text, context):
    briefing = context[context.find("Briefing for") :] if "Briefing for" in context else ""
    return [line for line in text.splitlines() if line not in briefing]


def briefed(turn):
    """What hooks added to the model's context."""
    return "\n".join(text for text in turn["context"] if "Briefing for" in text)
