"""What people write to an agent reaches the model behind a real CLI."""

import pytest

from tests.support.documents import snapshot
from tests.support.panes import Real


@pytest.mark.shows("Notes and answers")
def test_a_note_goes_through_the_hooks_and_an_answer_is_typed(service, runtime):
    agent = Real(service, runtime)
    agent.say("hello")
    agent.idle()
    agent.api.post("/snapshots", snapshot(s5="- Which site first?").encode())
    [question] = [each for each in service.api.every("/questions") if each["agent"] == agent.name]

    service.fleet("note", agent.name, "Mind the refunds.", "--brief")
    service.fleet("question", "answer", question["id"], "The north one.", "--now")
    answered = agent.turn_with("operator answers: The north one.")
    assert "\n".join(answered["new"]).count("operator writes: Mind the refunds.") == 1

    agent.idle()
    agent.say("and now")
    later = "\n".join(agent.turn_with("and now")["new"])
    assert "operator writes" not in later
    assert "operator answers" not in later
    listed = service.fleet("notes", "--agent", agent.name, "--json")["items"]
    assert [note["state"] for note in listed] == ["sent", "given"]
