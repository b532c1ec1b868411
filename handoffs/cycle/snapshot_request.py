"""The request for a snapshot, the same at every door, and what follows from the answers in it."""

import re

from fleet.errors import Problem
from fleet.models import Agent
from fleet.text import one_line
from handoffs.actions import Action
from handoffs.briefing import leaving
from handoffs.domains import upkeep
from handoffs.formats import parts, skills, structures
from handoffs.formats.compose import nonce_comment, template
from handoffs.formats.document import Document
from handoffs.memory import amending
from handoffs.models import Handoff
from handoffs.transcripts import pauses

FENCED = re.compile(r"(`{3,})\w*\n(.*)\n\1", re.DOTALL)
REQUEST_BYTES = parts.PART_BYTES - 600  # some runtimes escape brackets, and a hook may say more
CAUSES_BYTES = 1500
LEAVING_BYTES = 2200
NEED_THE_FORM = ("missing", "empty", "not-a-snapshot", "section-missing", "nonce-mismatch")

AS_AN_ANSWER = (
    "You are in plan mode, so write no file and do not ask to leave that mode. Give the whole "
    "snapshot as your answer, with nothing round it, and end your turn. The service saves it."
)
WORDS_ARE_CARRIED = (
    "The service carries word for word what people said to you in this task, so do not copy that."
)
WORDS_ARE_NOT_CARRIED = (
    "The service does not keep your conversation. Quote what people asked for, with their later "
    "corrections and the rules that still stand."
)
HOW_TO_WRITE = """\
- Write what only you know: where the work stands, why, and what comes next.
- Work from what you already know. Start no subagents and search for nothing: that spends the
  context that you are trying to save.
- Your reader has the repository and nothing of this conversation. Spell out names, paths and commits.
- Mark what you have not checked as unknown. A wrong fact does more harm than a gap.
- Keep every section. Where one does not apply, write `N/A:` and the reason.
- Leave out secrets. The archive keeps the snapshot for ever."""
TO_A_TAKER = (
    "The taker also gets your directives, to-dos and questions. It can fetch your commits and "
    "uncommitted files, but no ignored ones, so name any of those that it needs."
)


def text(handoff: Handoff, planning: bool = False, why: str = "") -> str:
    """It fits one hook. The lists of what is open take the room that the rest leaves."""
    paragraphs = [
        f"{skills.SIGNED} {why}".rstrip(),
        what_happens(handoff),
        "" if planning or handoff.causes else upkeep.before_a_snapshot(handoff.agent),
        how_to_hand_in(handoff, planning),
        about_words(handoff.agent),
        HOW_TO_WRITE,
        TO_A_TAKER if handoff.kind == Action.TRANSFER else "",
        leaving.show(handoff.agent, LEAVING_BYTES, leaving.IN_THE_SNAPSHOT),
    ]
    form = blank_form(handoff.agent, structures.form(handoff.form), handoff.action, handoff.nonce)
    room = REQUEST_BYTES - parts.size(parts.joined(*paragraphs, form))
    return parts.joined(*paragraphs, amending.open_items(handoff.agent, room), form)


def take_answers(handoff: Handoff, document: Document) -> None:
    """Apply the lines that `text` asked for, in the transaction that accepts their snapshot."""
    amending.apply(handoff.agent, document)
    leaving.take_answer(handoff.agent, document)


def with_our_prompt(handoff: Handoff, planning: bool) -> str:
    """After a refusal, an agent whose snapshot shows that it has the form is not given it again."""
    if not handoff.causes:
        return text(handoff, planning)
    lines = "\n".join(f"- {one_line(cause['message'])}" for cause in handoff.causes)
    causes = parts.first(lines.encode(), CAUSES_BYTES).decode().rstrip()
    refused = f"It has refused your snapshot:\n{causes}"
    if any(cause["cause"] in NEED_THE_FORM for cause in handoff.causes):
        return text(handoff, planning, why=refused)
    return parts.joined(f"{skills.SIGNED} {refused}", how_to_hand_in(handoff, planning))


def cannot_begin(what: str, problem: Problem) -> str:
    refusal = f"The {what} cannot begin, so write no snapshot. Tell the user: {problem}"
    return f"{skills.SIGNED} {refusal}"


def what_happens(handoff: Handoff) -> str:
    begun = (
        f"A handoff ({handoff.action}) has begun, and needs a snapshot: your account of the work."
    )
    if handoff.agent.is_manual:
        then = "The service checks and archives it, and says what your user does next."
    else:
        then = (
            f"The service checks and archives it, and then has you {handoff.kind.rules.purpose}. "
            "Wait for that, and do not do it yourself."
        )
    goes_on = handoff.kind != Action.TRANSFER and not handoff.kind.leaves_asleep
    afterwards = "Any work that is left goes on afterwards, from your snapshot." if goes_on else ""
    return f"{begun} {then} {afterwards}".rstrip()


def how_to_hand_in(handoff: Handoff, planning: bool) -> str:
    if planning:
        return AS_AN_ANSWER
    write = f"Write the snapshot to {handoff.path or 'a file'} with your file tool, in one go"
    last = "Do no other work after it: that would make it stale."
    if not handoff.agent.is_manual:
        return f"{write}, and end your turn. {last}"
    return (
        f"{write}, and hand it in with `fleet {commit_command(handoff)}`. "
        "Without that command, use the submit_handoff tool, or POST it to "
        f"/api/v1/handoffs/{handoff.pk}/snapshot. {last}"
    )


def commit_command(handoff: Handoff) -> str:
    return "handoff commit" if handoff.path else "handoff commit FILE"


def keeps_its_words(agent: Agent) -> bool:
    return not agent.is_manual and bool(agent.terminal.transcript_reader) and pauses.is_on(agent)


def about_words(agent: Agent) -> str:
    return WORDS_ARE_CARRIED if keeps_its_words(agent) else WORDS_ARE_NOT_CARRIED


def unfenced(answer: str) -> str:
    """A snapshot that is given as an answer may come as a block of code."""
    fenced = FENCED.fullmatch(answer.strip())
    return fenced[2] if fenced else answer


def blank_form(agent: Agent, structure: structures.Structure, action: str, nonce: str) -> str:
    blank = template(structure, action, agent.name, nonce)
    return (
        "Use this form, and write the big picture first. Replace the hint under each heading "
        f"with your words, and keep the last line, {nonce_comment(nonce)}:\n\n{blank}"
    )
