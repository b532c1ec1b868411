from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status

from fleet import agents
from fleet.api.base import PEOPLE, Name, Page, Paged, Request, page_of
from fleet.inputs import Input
from fleet.models import Session
from handoffs.archive import questions, review
from handoffs.memory import notes
from handoffs.models import Note, Question

router = Router(auth=PEOPLE)


class Text(Input):
    text: str


class NoteIn(Text):
    agent: Name
    for_briefing: bool = Field(False, description="Give it with the next prompt or briefing")


class QuestionAnswerIn(Text):
    now: bool = Field(False, description="Type it as a prompt, if the agent has a live pane")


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


class Reviewed(Input):
    reviewed: bool = True


class ReviewOut(Schema):
    id: int
    reviewed_by: str


@router.post("/notes", response={201: NewNote})
def add_note(request: Request, body: NoteIn) -> Status[Note]:
    agent = agents.find(body.agent)
    return Status(201, notes.add_note(request.caller, agent, body.text, body.for_briefing))


@router.get("/notes", response=Page[NoteOut])
def list_notes(request: Request, paging: Paged, agent: str = "") -> dict[str, Any]:
    """Notes and answers, newest first."""
    rows = notes.listing()
    if agent:
        rows = rows.filter(agent=agents.find(agent))
    return page_of(rows, paging)


@router.post("/sessions/{int:id}/review", response=ReviewOut)
def review_session(request: Request, id: int, body: Reviewed) -> dict[str, Any]:
    session = get_object_or_404(Session, pk=id)
    review.mark_reviewed(request.caller, session, body.reviewed)
    return {"id": id, "reviewed_by": session.reviewed_by}


@router.get("/questions", response=Page[Entry])
def list_questions(request: Request, paging: Paged) -> dict[str, Any]:
    return page_of(questions.open_questions(), paging)


@router.post("/questions/{int:id}/answer", response=Answered)
def answer_question(request: Request, id: int, body: QuestionAnswerIn) -> Question:
    question = get_object_or_404(Question, pk=id)
    notes.answer(request.caller, question, body.text, body.now)
    return question


@router.post("/questions/{int:id}/dismiss", response=Entry)
def dismiss_question(request: Request, id: int) -> Question:
    """Close it without an answer. It stays closed though later snapshots repeat it."""
    question = get_object_or_404(Question, pk=id)
    questions.dismiss(request.caller, question)
    return question
