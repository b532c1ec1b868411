from datetime import datetime
from typing import Annotated

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from fleet import agents
from fleet.access import Caller
from fleet.models import Session
from fleet.web.api import PEOPLE, Page
from fleet.web.declaring import AgentName, OnlyOf, command, operation
from handoffs.memory import notes
from handoffs.models import Note, Question
from handoffs.snapshots import questions


class Entry(Schema):
    id: int
    agent: str = Field(alias="agent.name")
    text: str
    created_at: datetime


class NoteOut(Entry):
    author: str
    state: Note.State
    send: int | None = Field(alias="send_id")


class NewNote(NoteOut):
    detail: str = Field(description="When the agent will read it")

    @staticmethod
    def resolve_detail(note: Note) -> str:
        return notes.prospects(note)


class Answered(Entry):
    answer: NewNote


class ReviewOut(Schema):
    id: int
    reviewed_by: str


@command("note AGENT TEXT", says="Note {id} is saved. {detail}", renamed={"for_briefing": "brief"})
@operation("POST /notes", PEOPLE, NewNote, 201)
def add_note(
    caller: Caller,
    agent: AgentName,
    text: str,
    for_briefing: Annotated[bool, "Give it to the agent, with its next prompt or briefing"] = False,
) -> Note:
    """Leave a note on an agent's session."""
    return notes.add_note(caller, agents.find(agent), text, for_briefing)


@command(
    "notes",
    columns="id created_at agent author state text",
    empty="No notes. Try `fleet note NAME TEXT --brief`.",
    limit=50,
)
@operation("GET /notes", PEOPLE, Page[NoteOut])
def list_notes(agent: OnlyOf = "") -> QuerySet[Note]:
    """List the latest notes and answers, and whether their agents have been given them."""
    rows = notes.listing()
    return rows.filter(agent=agents.find(agent)) if agent else rows


@operation("POST /sessions/{id}/review", PEOPLE, ReviewOut)
def review_session(caller: Caller, id: int, reviewed: bool = True) -> Session:
    session = get_object_or_404(Session, pk=id)
    session.change(reviewed_by=caller.name if reviewed else "")
    return session


@command("question list", columns="id agent text", empty="No open questions.")
@operation("GET /questions", PEOPLE, Page[Entry])
def list_questions() -> QuerySet[Question]:
    """List what the agents ask the owner."""
    return questions.open_questions()


@command("question answer ID TEXT", says="Your answer is saved. {answer[detail]}")
@operation("POST /questions/{id}/answer", PEOPLE, Answered)
def answer_question(
    caller: Caller,
    id: int,
    text: str,
    now: Annotated[bool, "Type it as a prompt, as soon as the agent is idle"] = False,
) -> Question:
    """Answer a question, in the agent's next briefing or now."""
    question = get_object_or_404(Question, pk=id)
    notes.answer(caller, question, text, now)
    return question


@command("question dismiss ID", says="Question {id} of {agent} is dismissed.")
@operation("POST /questions/{id}/dismiss", PEOPLE, Entry)
def dismiss_question(caller: Caller, id: int) -> Question:
    """Close a question for good, with no answer. The agent is told nothing."""
    question = get_object_or_404(Question, pk=id)
    questions.dismiss(caller, question)
    return question
