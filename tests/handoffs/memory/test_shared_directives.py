"""Directives for a repository, and for the whole fleet."""

import subprocess

import pytest

from fleet import jobs
from fleet.models import Binding, Job, Revision
from fleet.terminal.gates import read_gates
from handoffs.board import episodes
from handoffs.jobs import WriteGates
from handoffs.memory import directives, gates
from handoffs.models import Directive, Gate
from tests.support import rows, until
from tests.support.documents import repository, snapshot
from tests.support.forms import form_in

SHOP = "git.example/shop"


def add(caller, text="Use tabs.", status=201, **more):
    return caller.call("/directives", {"text": text, **more}, status)


def briefing(agent):
    return rows.Caller(agent).read("/briefing")["text"]


def test_an_untagged_directive_is_simply_followed_at_every_door(agent, operator):
    add(agent, "By the API.")
    headings = "## 計画弧・次のステップ\n\nGo on.\n\n## この effort を貫く命令・制約"
    agent.call("/snapshots", f"{headings}\n\n- In working memory.\n")
    for page, name in [
        ("/agents/agent-1/controls/", "AddDirective"),
        ("/directives/", "AddSharedDirective"),
    ]:
        assert form_in(operator.page(page), name).values["tag"] == "auto"
    assert [each.tag for each in directives.in_force(agent.holder)] == ["auto", "auto"]


@pytest.mark.both_stacks
def test_each_reaches_the_agents_that_it_is_for_also_later_ones(agent, coordinator):
    tabs = add(coordinator, repository="git@git.example:shop.git")
    add(coordinator, "Be brief.", fleet=True)
    later, elsewhere = (
        rows.agent("later", repository=SHOP),
        rows.agent("else", repository=f"{SHOP}-admin"),
    )

    assert (tabs["scope"], tabs["agent"], tabs["reach"]) == ("repository", None, 1)
    line = f"- {tabs['id']}: [auto] Use tabs. (from coordinator, for the whole repository)"
    for each in (agent.holder, later):
        assert line in briefing(each)
    for each in (elsewhere, rows.agent("nowhere")):
        assert "Use tabs." not in briefing(each)
        assert "Be brief. (from coordinator, for the whole fleet)" in briefing(each)
    assert len(agent.read("/directives")["items"]) == 2
    assert len(coordinator.read("/directives")["items"]) == 2

    coordinator.call(f"/directives/{tabs['id']}/retire")
    assert "Use tabs." not in briefing(later)


@pytest.mark.parametrize("scope", [{"fleet": True}, {"repository": SHOP}])
def test_an_agent_neither_adds_nor_lifts_nor_tightens_one(agent, coordinator, scope):
    add(agent, status=403, **scope)
    order = add(coordinator, **scope)["id"]
    agent.call(f"/directives/{order}/retire", status=403)
    assert not add(agent)["changed"]
    add(agent, tag="hard")
    handoff = agent.call("/handoffs", {"action": "compact"})
    text = f"{snapshot(handoff['nonce'])}<!-- directive-lift: {order} -->\n"
    agent.call(f"/handoffs/{handoff['id']}/snapshot", text)

    standing = [(each.is_shared, each.tag) for each in directives.in_force(agent.holder)]
    assert standing == [(True, "auto"), (False, "hard")]


def test_whom_it_is_for_is_never_guessed(agent, operator):
    rows.agent("till", repository="git.example/till-admin", worktree="/srv/till-admin")
    assert "--fleet" in add(operator, status=403)["detail"]
    add(operator, status=422, fleet=True, agent="agent-1")
    for unknown in ("till", " ", "/srv/nowhere", "acme/till"):
        add(operator, status=422, repository=unknown)
    assert not Directive.objects.exists()
    assert add(operator, repository="shop")["repository"] == SHOP
    assert add(operator, repository="/srv/till-admin")["repository"] == "git.example/till-admin"
    assert not add(operator, repository=SHOP)["changed"]
    assert add(operator, repository=f"https://git.example/{'n' * 300}")["reach"] == 0


@pytest.mark.both_stacks
def test_a_change_outdates_the_gates_and_fallbacks_of_just_those_agents(operator):
    inside, _ = rows.bound_agent(repository=SHOP), rows.bound_agent(repository="git.example/till")

    def revised(path, body=None):
        Revision.objects.all().delete()
        answer = operator.call(path, body)
        outdated = set(Revision.objects.values_list("agent", "fact"))
        assert outdated == {(inside.pk, "gates"), (inside.pk, "briefing")}
        return answer["id"]

    order = revised("/directives", {"text": "No force.", "tag": "hard", "repository": SHOP})
    revised(f"/directives/{order}/gates", {"pattern": "--force"})
    revised(f"/directives/{order}/retire")


@pytest.mark.both_stacks
def test_its_gate_holds_for_each_agent_and_says_for_whom_it_does_not_yet(operator):
    ann, bob = (rows.bound_agent(name, repository=SHOP) for name in ("ann", "bob"))
    outsider = rows.bound_agent(repository="git.example/till")
    order = add(operator, "No force.", tag="hard", repository=SHOP)["id"]
    gate = operator.call(f"/directives/{order}/gates", {"pattern": "--force"})

    def doubt():
        return operator.read("/directives")["items"][0]["gates"][0]["not_in_force"]

    denied = [
        rows.Caller(each).event("tool", command="git push --force")["deny"]
        for each in (ann, bob, outsider)
    ]
    assert ["No force." in each for each in denied] == [True, True, False]
    gates.write_local(ann.pk)
    assert [rule["id"] for rule in read_gates("ann")] == [gate["id"]]
    assert doubt().startswith("That is so for 1 of its 2 agents (bob).")
    assert "not yet in force" not in operator.page("/agents/ann/controls/")
    gates.write_local(bob.pk)
    assert doubt() == ""

    for each in (bob, outsider):
        each.binding.change(unprotected="absent")
    assert [each.agent for each in episodes.gated(Binding.objects.all())] == [bob]


def gate_for_shop(operator, pattern="--force"):
    order = add(operator, "No force.", tag="hard", repository=SHOP)["id"]
    added = operator.call(f"/directives/{order}/gates", {"pattern": pattern})
    return Gate.objects.get(pk=added["id"])


def test_a_gate_that_binds_no_agent_is_not_said_to_be_in_force(operator):
    ann = rows.bound_agent("ann", repository=SHOP)
    gate = gate_for_shop(operator)
    gates.write_local(ann.pk)
    ann.change(repository="git.example/renamed")
    assert gates.why_not_in_force(gate) == f"No agent works for {SHOP} at present."

    gates.write_local(ann.pk)
    ann.change(repository=SHOP)
    assert "has not taken it up" in gates.why_not_in_force(gate)


def test_a_gate_is_in_doubt_while_a_new_agents_worktree_is_unread(operator):
    ann = rows.bound_agent("ann", repository=SHOP)
    gate = gate_for_shop(operator)
    gates.write_local(ann.pk)
    bob = rows.agent("bob", worktree="/srv/shop", host="away")
    reading = jobs.Describe(bob.pk).start(bob.host)
    assert "away has not yet read which repository bob" in gates.why_not_in_force(gate)
    assert gates.why_not_in_force(gate, ann) == ""

    bob.change(repository="git.example/till")
    reading.change(state=Job.State.DONE)
    assert gates.why_not_in_force(gate) == ""


def test_a_slow_writer_does_not_take_a_newer_gate_out_of_the_file(operator, monkeypatch):
    ann = rows.bound_agent("ann", repository=SHOP)
    gate_for_shop(operator)
    write_file = gates.write_file

    def overtaken(path, text):
        monkeypatch.setattr(gates, "write_file", write_file)
        gate_for_shop(operator, "--hard")
        gates.write_local(ann.pk)
        write_file(path, text)

    monkeypatch.setattr(gates, "write_file", overtaken)
    gates.write_local(ann.pk)
    assert [rule["pattern"] for rule in read_gates("ann")] == ["--force", "--hard"]


def test_after_a_restore_a_gate_waits_for_its_hosts_again(operator):
    ann = rows.bound_agent("ann", repository=SHOP)
    gate = gate_for_shop(operator)
    gates.write_local(ann.pk)
    Job.objects.all().delete()

    gates.copy_again()

    assert "has not taken it up" in gates.why_not_in_force(gate)
    assert [(job.kind, job.arguments) for job in Job.due()] == [
        (WriteGates.kind, {"agent_id": ann.pk})
    ]


def test_the_command_takes_any_worktree_of_the_repository(service):
    main = repository(service.folder / "shop")
    linked = service.folder / "linked"
    subprocess.run(["git", "-C", main, "worktree", "add", "-q", linked], check=True)
    service.fleet("agent", "add", "ann", "--runtime", "manual", "--worktree", main)

    said = service.fleet("directive", "add", "Use tabs.", "--repository", linked)

    assert "[auto] Use tabs." in said
    until(lambda: "Use tabs." in service.fleet("brief", "--agent", "ann"))
    assert "Use tabs." in service.fleet("directive", "list")
