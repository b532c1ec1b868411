"""What people say back to agents: notes, and answers to their questions."""

from fleet.client.http import Api
from fleet.client.output import show, show_table
from fleet.client.parser import Options, agent_arg, arg, command, flag


@command(
    "note",
    agent_arg("name"),
    arg("text"),
    flag("--brief", "give it to the agent, with its next prompt or briefing"),
)
def note(options: Options) -> None:
    """Leave a note on an agent's session."""
    body = {"agent": options.name, "text": options.text, "for_briefing": options.brief}
    added = Api().post("/notes", body)
    show(options, added, text=f"Note {added['id']} is saved. {added['detail']}")


@command("notes", agent_arg("--agent", default="", metavar="NAME", help="only this agent's"))
def note_list(options: Options) -> None:
    """List the latest notes and answers, and whether their agents have been given them."""
    found = Api().get("/notes", agent=options.agent)["items"]
    columns = ("id", "created_at", "agent", "author", "state", "text")
    show_table(options, found, *columns, empty="No notes. Try `fleet note NAME TEXT --brief`.")


@command("question list")
def question_list(options: Options) -> None:
    """List what the agents ask the owner."""
    questions = Api().every("/questions")
    show_table(options, questions, "id", "agent", "text", empty="No open questions.")


@command(
    "question answer",
    arg("id", type=int),
    arg("text"),
    flag("--now", "type it as a prompt, as soon as the agent is idle"),
)
def question_answer(options: Options) -> None:
    """Answer a question, in the agent's next briefing or now."""
    body = {"text": options.text, "now": getattr(options, "now", False)}
    question = Api().post(f"/questions/{options.id}/answer", body)
    show(options, question, text=f"Your answer is saved. {question['answer']['detail']}")


@command("question dismiss", arg("id", type=int))
def question_dismiss(options: Options) -> None:
    """Close a question that needs no answer. The agent is told nothing."""
    question = Api().post(f"/questions/{options.id}/dismiss")
    show(options, question, text=f"Question {question['id']} of {question['agent']} is dismissed.")
