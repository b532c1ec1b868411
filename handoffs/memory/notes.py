"""What people write to an agent, and how it gets there: typed, with a prompt, or in a briefing.

Each note is news once. One that was neither typed nor given with a prompt goes into a briefing.
"""

from django.db import transaction
from django.db.models import Q, QuerySet

from fleet import agents, clock, sends
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, PurgedSecret, Send, Session, User
from fleet.terminal.pasting import SIGNATURE
from fleet.terminal.screen import PaneState
from fleet.terminal.secrets import MASK
from fleet.text import one_line
from handoffs.formats import parts
from handoffs.limits import checked
from handoffs.models import Handoff, Note, Question
from handoffs.tasks import recording

BEING_SENT = Q(send__state__in=Send.OPEN)
SENT = Q(send__state=Send.State.DELIVERED)
CUT = "\n[Cut for length. `fleet brief` prints all of it.]"
SEAM = "\n\n"
PASSED_ON = f"{SIGNATURE} People who oversee your work left these words for you."


@transaction.atomic
def add_note(
    caller: Caller,
    agent: Agent,
    text: str,
    for_briefing: bool,
    session: Session | None = None,
    with_prompt: bool = True,
) -> Note:
    """One that is marked for the agent goes with its next prompt too, unless `with_prompt` is off."""
    if for_briefing:
        agents.in_service(agent)
    note = agent.notes.create(
        session=session or agent.session,
        author=caller.name,
        text=PurgedSecret.masker().words(checked(text)),
        for_briefing=for_briefing,
        for_prompt=for_briefing and with_prompt,
    )
    if for_briefing:
        recording.from_note(note)
    return note


@transaction.atomic
def answer(caller: Caller, question: Question, text: str, now: bool = False) -> Note:
    """With `now` it is typed. If it cannot be, it waits for a prompt or a briefing."""
    agent = question.agent
    agent.lock()
    note = add_note(caller, agent, text, for_briefing=True, with_prompt=now)
    is_first = question.change({"answer": None}, answer=note, is_open=False)
    if not is_first:
        raise Problem("already-answered", "Someone answered first. Add a note instead.", 409)
    if now and agent.has_live_pane:
        # Our words stand at both ends, where a runtime would take `/clear` or `@name` as its own.
        asked = f"You asked: {one_line(question.text)}"
        prompt = f"{asked}\n\n{note.author} answers: {checked(text)}\n\nGo on with that in mind."
        note.change(send=sends.submit(caller, agent, prompt))
    return note


def quoted(note: Note) -> str:
    if hasattr(note, "question"):
        return f"You asked: {note.question.text}\n  {note.author} answers: {note.text}"
    return f"{note.author} writes: {note.text}"


def prospects(note: Note) -> str:
    """For the writer of a new note: when the agent will read it, and whether all of it."""
    if MASK in note.text and note.for_briefing and not note.send:
        return f"{when_it_is_read(note)} Its secret is masked: only a send gives an agent one."
    return when_it_is_read(note)


def when_it_is_read(note: Note) -> str:
    agent = note.agent
    if not note.for_briefing:
        return f"It is for people: {agent} will not read it."
    if note.send:
        waits = f"so send {note.send_id} waits until it can be typed."
        if Handoff.live(agent):
            return f"{agent} is handing off, {waits}"
        if agent.state != PaneState.READY:
            return f"{agent} is not ready ({agent.state}), {waits}"
        return f"It is on its way to {agent}, as send {note.send_id}."
    if not note.for_prompt:
        return f"It goes into the next briefing of {agent}."
    if agent.is_manual:
        return f"{agent} has no pane, so it goes into its next briefing."
    if not agent.has_live_pane:
        return f"{agent} is {agent.state}, so it waits for its next prompt or briefing."
    return f"It goes with the next prompt or briefing of {agent}."


def revoked() -> Q:
    """Notes that the agent has not read, by a user who has been disabled."""
    disabled = User.objects.filter(is_active=False).values("name")
    return Q(author__in=disabled, given_at=None) & ~SENT


def listing() -> QuerySet[Note]:
    """What people wrote, newest first. The service's own notes are only for a prompt."""
    by_people = Note.objects.exclude(author="fleet", for_briefing=False)
    return by_people.select_related("agent", "send").order_by("-pk")


# With a prompt


def give_with_prompt(agent: Agent, beside: str) -> str:
    """The notes that fit `beside` the rest of a hook's output. The others wait for the next."""
    given = [PASSED_ON]
    room = parts.PART_BYTES - parts.size(PASSED_ON) - 2 * len(SEAM)
    marked = agent.notes.filter(for_briefing=True, for_prompt=True, briefed_in=None)
    for note in marked.exclude(BEING_SENT | SENT | revoked()).select_related("question"):
        words = quoted(note)
        if words not in beside:  # a briefing in the same output may have it
            if parts.size(words) > room:
                words = parts.first(words.encode(), room - len(CUT)).decode() + CUT
            if parts.size(SEAM.join([beside, *given, words])) > parts.PART_BYTES:
                break
            given.append(words)
        note.change(for_prompt=False, given_at=clock.now())
    return SEAM.join(given) if len(given) > 1 else ""


# In a briefing


def unbriefed(agent: Agent) -> QuerySet[Note]:
    """A send that is still under way reaches the successor by itself."""
    return agent.notes.filter(for_briefing=True, briefed_in=None).exclude(BEING_SENT | revoked())


def for_briefing(agent: Agent, session: Session | None) -> list[Note]:
    if not agent.notes.exists():  # most have none, and the query below is slow to build
        return []
    notes = unbriefed(agent)
    if session:
        notes |= agent.notes.filter(for_briefing=True, briefed_in=session)
    return list(notes.select_related("question", "send"))
