"""What people say back to agents: notes, and answers to their questions."""

from fleet.client.http import Api
from fleet.client.output import show, show_table
from fleet.client.parser import Options, arg, command, flag


@command("note", arg("name"), arg("text"), flag("--brief", "put it into the next briefing"))
def note(options: Options) -> None:
    """Leave a note on an agent's session."""
    body = {"agent": options.name, "text": options.text, "for_briefing": options.brief}
    show(options, Api().post("/notes", body), "id", "agent")


@command("question list")
def question_list(options: Options) -> None:
    """List what the agents ask the owner."""
    questions = Api().every("/questions")
    show_table(options, questions, "id", "agent", "text", empty="No open questions.")


@command("question answer", arg("id", type=int), arg("text"))
def question_answer(options: Options) -> None:
    """Answer a question, in the agent's next briefing."""
    question = Api().post(f"/questions/{options.id}/answer", {"text": options.text})
    show(options, question, "id", "agent")
