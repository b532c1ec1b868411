import pytest

from fleet.models import AuditEntry
from handoffs.memory import directives

pytestmark = pytest.mark.both_stacks


def order(caller, tag):
    return caller.call("/directives", {"agent": "agent-1", "text": "Run the tests.", "tag": tag})


def remember(caller, tag):
    headings = "## 計画弧・次のステップ\n\nGo on.\n\n## この effort を貫く命令・制約"
    caller.call("/snapshots?agent=agent-1", f"{headings}\n\n- [{tag}] Run the tests.\n")


def standing(agent):
    return [(each.tag, each.author) for each in directives.directives(agent.holder)]


def audited(what):
    return [(entry.who, entry.detail) for entry in AuditEntry.objects.filter(what=what)]


@pytest.mark.parametrize("door", [order, remember])
def test_an_agent_that_wants_a_persons_directive_stricter_gets_its_own(agent, coordinator, door):
    order(coordinator, "auto")
    door(agent, "hard")
    door(agent, "hard")
    briefing = agent.read("/briefing")["text"]
    first, second = (each.pk for each in directives.directives(agent.holder))
    listed = (
        f"- {first}: [auto] Run the tests. (from coordinator)\n- {second}: [hard] Run the tests.\n"
    )
    assert listed in briefing
    assert standing(agent) == [("auto", "coordinator"), ("hard", "")]


@pytest.mark.parametrize("door", [order, remember])
@pytest.mark.parametrize("tag", ["auto", "confirm", "hard"])
def test_a_persons_directive_is_never_merged_into_the_agents(agent, coordinator, door, tag):
    order(agent, "confirm")
    door(coordinator, tag)
    assert standing(agent) == [("confirm", ""), (tag, "coordinator")]


@pytest.mark.parametrize("tag", ["auto", "confirm"])
def test_an_agent_that_only_repeats_a_persons_directive_adds_nothing(agent, coordinator, tag):
    order(coordinator, "confirm")
    remember(agent, tag)
    assert standing(agent) == [("confirm", "coordinator")]


def test_an_author_can_tighten_a_directive_but_not_loosen_it(agent):
    first = order(agent, "auto")
    order(agent, "hard")
    order(agent, "confirm")
    assert standing(agent) == [("hard", "")]
    detail = f"directive {first['id']}: from auto to hard"
    assert audited("retag directive") == [("agent-1", detail)]


def test_a_document_neither_revives_nor_retags_a_retired_directive(agent):
    first = order(agent, "auto")
    agent.call(f"/directives/{first['id']}/retire")
    remember(agent, "hard")
    assert [each.tag for each in agent.holder.directives.all()] == ["auto"]
    assert standing(agent) == []


def test_moving_anothers_to_do_is_audited_by_either_route(agent, coordinator):
    todo = coordinator.call("/todos", {"agent": "agent-1", "text": "Review."})
    agent.call("/todos", {"text": "Review.", "status": "blocked"})
    agent.call(f"/todos/{todo['id']}", {"status": "done"})
    assert sorted(audited("move to-do")) == [
        ("agent-1", f"to-do {todo['id']} of coordinator, from blocked to done: Review."),
        ("agent-1", f"to-do {todo['id']} of coordinator, from pending to blocked: Review."),
    ]


def test_a_value_that_another_replaces_or_removes_is_kept_in_the_audit_log(agent, coordinator):
    coordinator.call("/state", {"agent": "agent-1", "key": "port", "value": "80"})
    agent.call("/state", {"key": "port", "value": "81"})
    agent.call("/state", {"key": "port", "value": "82"})
    assert "port = 82\n" in agent.read("/briefing")["text"]
    coordinator.call("/state", {"agent": "agent-1", "key": "port"})
    assert audited("replace value") == [("agent-1", "port = 80 (from coordinator)")]
    assert audited("remove value") == [("coordinator", "port = 82 (from agent-1)")]
