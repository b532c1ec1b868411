"""Lists, charts and logs leave nothing out unsaid, and put the right thing first."""

import json

import pytest

from fleet import clock
from fleet.terminal.runtimes.claude.transcript import ClaudeReader
from handoffs.models import Snapshot, Transfer
from tests.support import rows
from tests.support.documents import snapshot
from tests.support.forms import form_in
from tests.support.nights import episode


def test_a_limit_tells_of_its_reset_as_a_time_that_the_browser_can_convert(operator):
    said = "Claude Code says: You've hit your limit · resets 3pm (Asia/Tokyo)."
    episode(rows.bound_agent("ada"), "limit", 1, detail=said, resets_at=clock.after(600))
    for path in ("/", "/agents/ada/"):
        page = operator.page(path)
        assert 'resets <time datetime="' in page
        assert "Asia/Tokyo" not in page


def test_the_board_has_each_need_in_one_line_for_a_phone(operator):
    stops = [
        episode(rows.bound_agent("ada"), "limit", 1),
        episode(rows.bound_agent("bob"), "crashed", 1),
    ]
    folded = operator.page("/").partition("folded-needs")[2].partition("</ul>")[0]
    assert all(f'href="{each.get_absolute_url()}"' in folded for each in stops)
    assert "folded-needs" not in operator.page("/console/")


def test_the_transfer_form_can_do_without_a_snapshot(operator):
    for name in ("ada", "bob"):
        rows.bound_agent(name)
    form = form_in(operator.page("/agents/ada/actions/"), "BeginTransfer")
    operator.post(form.url, form.filled("Transfer", {"taker": "bob", "rescue": "on"}))
    assert Transfer.objects.get().why_rescued == "operator chose not to wait for one."


def test_a_dismissed_question_is_on_the_page_that_follows_however_old_it_is(operator, agent):
    asked = "\n".join(f"- Is shelf {number} full?" for number in range(25))
    oldest, *others = Snapshot.objects.get(
        pk=agent.call("/snapshots", snapshot(s5=asked))["id"]
    ).questions.order_by("pk")
    for question in others:
        question.change(is_open=False, dismissed_by="operator")

    form = form_in(operator.page("/questions/"), "DismissQuestion")
    page = operator.post(form.url, form.filled("Dismiss", {}), follow=True).text

    assert oldest.text in page.partition("Answered or dismissed")[2]
    assert "Newer" in page


def test_the_audit_log_has_each_setting_that_changed_old_and_new(operator):
    rows.bound_agent("ada")
    operator.call("/autopilot", {"action": "clear", "threshold": 60})
    operator.call("/recovery", {"agent": "ada", "mode": "auto", "fallback_minutes": 5})

    recovery, autopilot = (each["detail"] for each in operator.read("/audit")["items"][:2])
    assert autopilot == "threshold from 80% to 60%, action from compact to clear"
    assert recovery == "mode from the fleet's auto to auto, long limit from 30 min to 5 min"


def test_a_coordinator_exists_and_is_not_below_its_agent(operator):
    for name, coordinator in [("ada", ""), ("bob", "ada"), ("cy", "bob")]:
        operator.call("/agents", {"name": name, "runtime": "manual", "coordinator": coordinator})

    def refusal(path, **body):
        return operator.call(path, body, status=422)["code"]

    assert refusal("/agents/ada/coordinator", coordinator="nobody") == "no-such-coordinator"
    assert refusal("/agents", name="di", runtime="manual", coordinator="x") == "no-such-coordinator"
    for below in ("bob", "cy"):
        assert refusal("/agents/ada/coordinator", coordinator=below) == "own-coordinator"
    operator.call("/agents/ada/coordinator", {"coordinator": "operator"})


@pytest.mark.parametrize("path", ["/users", "/tokens"])
def test_no_user_takes_the_name_that_the_service_signs_with(operator, path):
    refusal = operator.call(path, {"name": "Fleet", "role": "operator"}, status=409)
    assert refusal["code"] == "name-taken"


def test_unnamed_subagents_are_told_apart_by_their_parent_lines(tmp_path):
    def line(uuid, kind, content, parent=None, aside=True):
        place = {"uuid": uuid, "parentUuid": parent, "isSidechain": aside}
        return {"type": kind, "message": {"content": content}, **place}

    def call(id):
        return {"type": "tool_use", "id": id, "name": "Task", "input": {"prompt": f"Do {id}."}}

    def result(id):
        return {"type": "tool_result", "tool_use_id": id, "content": f"Result of {id}"}

    memory, entries = None, {}
    for record in [
        line("calls", "assistant", [call("a"), call("b")], aside=False),
        line("b1", "user", "Do b."),
        line("a1", "user", "Do a."),
        line("b2", "assistant", "Did b.", parent="b1"),
        line("a2", "assistant", "Did a.", parent="a1"),
        line("results", "user", [result("a"), result("b")], parent="calls", aside=False),
    ]:
        reader = ClaudeReader(tmp_path / "old.jsonl", memory)  # each line may come by itself
        reader.read(record)
        memory = json.loads(json.dumps(reader.stored()))
        entries |= {entry.text: entry for entry in reader.batch.entries.values()}

    for id in "ab":
        started = entries[f"Result of {id}"].started
        its = [text for text, entry in entries.items() if entry.subagent == started]
        assert its == [f"Do {id}.", f"Did {id}."]
