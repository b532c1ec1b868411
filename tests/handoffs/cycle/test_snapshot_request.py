"""What an agent is asked, and what the lines in its snapshot then do."""

import re
from pathlib import Path

import pytest

from fleet.install.skills import all_skills
from fleet.repo import staging
from handoffs.cycle import preview, prompts
from handoffs.formats import parts, skills
from handoffs.memory import directives, todo_list
from handoffs.models import Handoff
from handoffs.snapshots import outbox
from handoffs.transcripts import pauses
from tests.support import rows
from tests.support.crew import OPERATOR
from tests.support.documents import repository, snapshot


@pytest.fixture
def bound(db, tmp_path):
    agent = rows.bound_agent("builder", worktree=str(repository(tmp_path / "shop")))
    staging.prepare(agent.worktree)
    return rows.Caller(agent)


def hand_off(agent, *lines):
    handoff = agent.call("/handoffs", {"action": "compact"})
    text = snapshot(s5="N/A: none new.") + "\n".join(["", *lines, ""])
    text += f"<!-- snapshot-nonce: {handoff['nonce']} -->\n"
    return agent.call(f"/handoffs/{handoff['id']}/snapshot", text)


def add(caller, kind, text, **more):
    return caller.call(f"/{kind}", {"agent": "agent-1", "text": text, **more})["id"]


def kept(agent):
    rows = [*todo_list.todos(agent.holder), *directives.in_force(agent.holder)]
    return [row.text for row in rows]


def told_with_the_prompt(agent, **event):
    return agent.event("prompt", prompt=Handoff.objects.get().send.text, **event)["context"]


def test_the_request_lists_what_is_open_by_number(agent, coordinator):
    agent.call("/snapshots", snapshot(s5="- Should totals round up?"))
    todo, own = add(agent, "todos", "Add a test."), add(agent, "directives", "Use tabs.")
    theirs = add(coordinator, "directives", "Never push.")

    told = agent.call("/handoffs", {"action": "compact"})["instructions"]

    assert f"- {todo}: Add a test." in told
    assert f"- {own}: Use tabs.\n- {theirs} (only a person lifts): Never push." in told
    assert f"- {agent.holder.questions.get().pk}: Should totals round up?" in told


@pytest.mark.both_stacks
def test_lines_in_a_snapshot_close_lift_and_reword(agent):
    done, vague = add(agent, "todos", "Add a test."), add(agent, "todos", "Mend it.")
    lifted = add(agent, "directives", "Use tabs.")
    changed = add(agent, "directives", "Ask about prices.", tag="confirm")
    lines = [
        f"<!-- todo-done: {done} (it took {vague} tries) -->",
        f"<!-- todo-reword: {vague} Mend the cart. -->",
        f"&lt;!-- directive-lift: {lifted} --&gt;",
        f"<!-- directive-reword: {changed} Ask about taxes. -->",
    ]
    for _ in range(2):  # a later snapshot may copy them
        hand_off(agent, *lines)
        assert kept(agent) == ["Mend the cart.", "Ask about taxes."]
    assert directives.directives(agent.holder).get().tag == "confirm"


def test_the_line_that_the_request_shows_closes_a_question(agent):
    agent.call("/snapshots", snapshot(s5="- Should totals round up?"))
    handoff = agent.call("/handoffs", {"action": "compact"})
    [line] = re.findall(r"`(Settled: .*?)`", handoff["instructions"])
    settled = line.replace("ID", str(agent.holder.questions.get().pk))
    text = snapshot(handoff["nonce"], s5=f"{settled}, because the user said yes.")
    agent.call(f"/handoffs/{handoff['id']}/snapshot", text)
    assert not agent.holder.questions.get().is_open


def test_no_line_changes_what_is_a_persons_or_another_agents(agent, operator):
    todo = add(operator, "todos", "Add a test.")
    orders = [add(operator, "directives", "Use tabs."), add(agent, "directives", "No.", tag="hard")]
    other = rows.Caller(rows.agent("other"))
    its_todo = other.call("/todos", {"text": "Mine."})["id"]
    its_order = other.call("/directives", {"text": "Mine too."})["id"]

    hand_off(
        agent,
        f"<!-- todo-reword: {todo} Do nothing. -->",
        f"<!-- todo-done: {its_todo} {'9' * 30} -->",
        *(f"<!-- directive-lift: {each} -->" for each in [*orders, its_order]),
        *(f"<!-- directive-reword: {each} Do as you like. -->" for each in [*orders, its_order]),
    )

    assert kept(agent) == ["Add a test.", "Use tabs.", "No."]
    assert kept(other) == ["Mine.", "Mine too."]


def test_a_line_that_is_only_quoted_or_comes_in_a_refused_snapshot_does_nothing(agent):
    line = f"<!-- todo-done: {add(agent, 'todos', 'Add a test.')} -->"
    hand_off(agent, "```", line, "```", f"Later, write {line}", f"> {line}")
    handoff = agent.call("/handoffs", {"action": "compact"})
    agent.call(f"/handoffs/{handoff['id']}/snapshot", f"{snapshot('wrong')}\n{line}\n", 422)
    assert kept(agent) == ["Add a test."]


def test_a_rewording_that_is_refused_leaves_the_directive_in_force(agent):
    order = add(agent, "directives", "Use tabs.")
    hand_off(agent, f"<!-- directive-reword: {order} {'x' * 5000} -->")
    assert kept(agent) == ["Use tabs."]


def test_the_agent_hears_of_a_line_without_effect_while_it_can_mend_it(bound, operator):
    order = operator.call("/directives", {"agent": "builder", "text": "Use tabs."})["id"]
    handoff = bound.call("/handoffs", {"action": "compact"})
    text = f"{snapshot(handoff['nonce'])}<!-- directive-lift: {order} -->\n"
    Path(handoff["path"]).write_text(text)
    assert "Only a person lifts or rewords that one" in preview.preview_job(bound.holder.pk)


def test_a_sandboxed_agent_uses_the_same_lines_between_handoffs(bound):
    todo = bound.call("/todos", {"text": "Add a test."})["id"]
    order = bound.call("/directives", {"text": "Use tabs."})["id"]
    staged = {
        "todos": f"<!-- todo-done: {todo} -->\n",
        "directives": f"- Use spaces.\n<!-- directive-lift: {order} -->\n",
    }
    for kind, text in staged.items():
        staging.staged_path(bound.holder.worktree, "builder", kind).write_text(text)
    outbox.collect(bound.holder.pk)
    assert kept(bound) == ["Use spaces."]


@pytest.mark.parametrize("form", ["standard", "extended"])
def test_the_request_fits_a_hook_however_much_is_open_and_says_what_it_left_out(agent, form):
    texts = [f"{number} {'長' * 1000}" for number in range(200)]
    directives.add_all(agent.holder, dict.fromkeys(texts, "auto"), author="")
    add(agent, "todos", "Add a test.")

    handoff = agent.call("/handoffs", {"action": "compact", "form": form})

    told = handoff["instructions"]
    assert parts.size(told) <= parts.PART_BYTES
    assert re.search(r"\d+ more are left out", told)
    assert "Add a test." in told
    assert told.endswith(f"<!-- snapshot-nonce: {handoff['nonce']} -->\n")


def test_what_does_not_fit_beside_a_long_request_waits_for_the_next_prompt(bound):
    orders = dict.fromkeys((f"{number} {'x' * 100}" for number in range(60)), "auto")
    directives.add_all(bound.holder, orders, author="")
    outbox.tell(bound.holder, "Your spool was refused. " * 200)

    told = bound.event("prompt", prompt="/fleet-compact")["context"]

    assert parts.size(told) <= parts.PART_BYTES
    assert "Your spool was refused." in bound.event("prompt", prompt="Go on.")["context"]


def test_in_plan_mode_nothing_tells_the_agent_to_write_a_file(bound, operator):
    handoff = operator.call("/handoffs", {"agent": "builder", "action": "compact"})
    assert "In plan mode, give it as your answer" in Handoff.objects.get().send.text
    told = told_with_the_prompt(bound, planning=True)
    assert "Give the whole snapshot as your answer" in told
    assert handoff["path"] not in told
    assert "file tool" not in told


def test_the_form_is_given_once_and_asks_nothing_that_the_checks_warn_of(bound, operator):
    handoff = operator.call("/handoffs", {"agent": "builder", "form": "extended"})
    told = told_with_the_prompt(bound)
    assert "N/A: the work is finished" in told
    assert "Omit" not in told
    assert not any("Use this form" in skill.body for skill in all_skills())

    bound.call(
        f"/handoffs/{handoff['id']}/snapshot", snapshot(handoff["nonce"], big_picture=""), 422
    )
    prompts.ask(Handoff.objects.get(), "Your snapshot was refused.")
    again = told_with_the_prompt(bound)
    assert "Big picture, is empty" in again
    assert "Use this form" not in again


def test_a_manual_agent_is_told_to_commit_and_can_read_the_request(agent, operator):
    agent.read("/handoff-instructions", 409)
    handoff = operator.call("/handoffs", {"agent": "agent-1", "action": "clear"})
    assert "`fleet handoff instructions`" in handoff["next"]
    assert "`fleet handoff commit FILE`" in handoff["next"]
    told = agent.read("/handoff-instructions")["instructions"]
    assert "`fleet handoff commit FILE`" in told
    assert "has you" not in told


def test_only_an_agent_whose_words_we_keep_is_told_not_to_copy_them(bound, agent):
    bound.call("/handoffs", {"action": "compact"})
    assert "do not copy that" in bound.read("/handoff-instructions")["instructions"]
    pauses.turn(OPERATOR, None, on=False)
    assert "Quote what people asked" in bound.read("/handoff-instructions")["instructions"]
    pauses.turn(OPERATOR, None, on=True)
    assert "Quote what people asked" in agent.call("/handoffs", {})["instructions"]


def test_the_longest_typed_request_is_not_folded_as_a_paste(bound, operator):
    """Claude Code folds one of over 800 characters, and tells its model to doubt it."""
    operator.call("/handoffs", {"agent": "builder", "form": "extended"})
    handoff = Handoff.objects.get()
    handoff.path = "/" + "p" * 120
    why = f"Your snapshot was refused (resume-plan-no-step). {'x' * 320}"
    assert len(prompts.asking(handoff, why)) <= 800


@pytest.mark.parametrize("skill", all_skills(), ids=lambda skill: skill.name)
def test_every_skill_says_whose_it_is_and_when_to_use_it(skill):
    assert "Your user runs Fleet Handoffs" in skill.body
    assert re.search(r"\bUse (only )?(when|at)\b", skill.description)
    assert re.search(r"\b([Nn]ot|[Nn]ever|no)\b", skill.description)
    assert '"' not in skill.description  # it stands between these in the front matter
    if skills.is_invoked(f"/{skill.name}"):
        assert "Use only when" in skill.description


@pytest.mark.parametrize(
    ("typed", "asked"),
    [
        ("/fleet-compact", ("compact", "standard")),
        ("$fleet-compact extended", ("compact", "extended")),
        ("/fleet-handoff  Restart extended, please", ("restart", "extended")),
        ("Skill: fleet-handoff sleep\n\n# Hand off", ("sleep", "standard")),
        ("/fleet-handoff", None),
        ("/fleet-handoff clearly not", None),
    ],
)
def test_a_skill_begins_only_the_action_that_is_named(typed, asked):
    invoked = skills.INVOKED.match(typed)
    assert (invoked and skills.asked_in(invoked)) == asked
    assert skills.is_invoked(typed)


@pytest.mark.parametrize("form", ["/fleet-transfer {}", "Skill: fleet-transfer {}\n\n# Give"])
@pytest.mark.parametrize(("taker", "note"), [("", ""), ("bob", ""), ("bob", "mind\nthe refunds")])
def test_a_transfers_note_is_the_persons_words_alone(form, taker, note):
    invoked = skills.TRANSFER_INVOKED.match(form.format(f"{taker}, {note}" if note else taker))
    assert (invoked["taker"], invoked["note"]) == (taker, note)
