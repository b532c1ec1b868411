"""The audit log says who did what to what."""

import pytest

from fleet import dispatch
from handoffs.memory import directives
from tests.support import LAB, rows
from tests.support.forms import form_in, forms_in


def latest(person, **filters):
    return person.read("/audit", **filters)["items"][0]


@pytest.fixture
def gated(agent, operator):
    directive = agent.call("/directives", {"text": "Never force a push.", "tag": "hard"})
    operator.call(f"/directives/{directive['id']}/gates", {"pattern": "--force"})
    return directive


def test_a_send_is_shown_with_its_text_and_links_to_it_and_to_its_agent(operator):
    rows.bound_agent("builder")
    send = operator.call("/sends", {"agent": "builder", "text": "Mend <b>it</b>."})
    assert latest(operator)["text"] == "Mend <b>it</b>."
    page = operator.page("/audit/")
    assert "Mend &lt;b&gt;it&lt;/b&gt;." in page
    assert f'<a href="/sends/{send["id"]}/">send {send["id"]}</a>' in page
    assert '<a href="/agents/builder/">builder</a>' in page


def test_a_picked_option_is_shown_with_its_question(operator, monkeypatch):
    monkeypatch.setattr(dispatch, "result_of", lambda job, wait: None)
    binding = rows.bound_agent("builder").binding
    dialog = LAB / "screens/claude/dialog-permission-bash-w80.ansi"
    binding.change(state="dialog", capture=dialog.read_text())
    operator.call("/agents/builder/pick", {"option": 4, "screen": binding.screen})
    entry = latest(operator)
    assert (entry["what"], entry["detail"]) == ("pick option", "option 4")
    assert entry["text"].endswith("rm cart.py\nDo you want to proceed?\n→ No")


def test_adding_and_retagging_a_directive_show_its_text(agent, coordinator):
    for tag in ("auto", "hard", "hard"):
        coordinator.call("/directives", {"agent": "agent-1", "text": "Ask first.", "tag": tag})
    found = coordinator.read("/audit")["items"]
    assert [(each["who"], each["what"], each["text"]) for each in found] == [
        ("coordinator", "retag directive", "Ask first."),
        ("coordinator", "add directive", "Ask first."),
    ]


def test_a_denied_command_is_quoted_without_its_secret(agent, operator, gated):
    agent.event("tool", command="git push --force https://me:hunter2@git.example/shop")
    entry = latest(operator, what="gate denied", subject="agent-1")
    assert entry["detail"].endswith(": --force")
    assert entry["text"].startswith("git push --force https://")
    assert "hunter2" not in entry["text"]


def test_a_briefing_says_which_directives_are_gated(agent, gated):
    directives.add_directive(agent.holder, "Keep the changelog.", "hard", "")
    briefing = agent.read("/briefing")["text"]
    assert "Never force a push. (A gate denies commands that match `--force`.)" in briefing
    assert briefing.count("A gate denies") == 1


def test_retiring_a_gated_directive_asks_first_and_audits_the_gate(operator, coordinator, gated):
    path = "/agents/agent-1/controls/"
    assert "RetireDirective" not in [form.name for form in forms_in(coordinator.page(path))]
    page = operator.page(path)
    assert 'data-confirm="Its gate goes with it, and “--force” is no longer denied.' in page
    form = form_in(page, "RetireDirective")
    operator.post(form.url, form.filled("Retire", {}))
    assert latest(operator)["what"] == "remove gate"


@pytest.mark.parametrize(
    ("filters", "shown"),
    [
        ({"who": "operator"}, ["add gate"]),
        ({"what": "add directive"}, ["add directive"]),
        ({"subject": " AGENT-1 "}, ["add gate", "add directive"]),
        ({"subject": "nobody"}, []),
    ],
)
def test_the_page_is_filtered_from_its_address(coordinator, gated, filters, shown):
    lines = coordinator.get("/audit/", filters).context["lines"]
    assert [line.what for line in lines] == shown


def test_a_user_is_not_linked_to_the_agent_of_the_same_name(operator, agent):
    operator.call("/users", {"name": "agent-1", "role": "coordinator"})
    assert "/agents/agent-1/" not in operator.page("/audit/")
