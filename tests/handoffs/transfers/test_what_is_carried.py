"""What the taker gets, what the giver is told, and who may read what afterwards."""

import html
from pathlib import Path

import pytest
from django.conf import settings

from handoffs import tasks
from handoffs.briefing import transfer_wording
from handoffs.briefing.composing import Briefing, start_session
from handoffs.cycle import beginning as handoffs
from handoffs.formats.parts import size
from handoffs.memory import directives, notes, state, todo_list
from handoffs.models import Task, Transfer
from tests.support import SAMPLES, rows
from tests.support.crew import OPERATOR
from tests.support.documents import long_snapshot, snapshot

pytestmark = pytest.mark.both_stacks(nightly=True)
TASK = "Round «prix_ttc» to <whole> cents."


def reads_its_file(taker):
    """During its turn, since the file is taken away afterwards."""
    read = []
    taker.at_each_prompt = lambda *_: read.append(
        Path(transfer_wording.file_of(Transfer.objects.get())).read_text()
    )
    return read


def test_the_taker_gets_one_prompt_with_all_that_the_giver_had(crew, ann, bob, repo, coordinator):
    ann.is_asked(TASK)
    (repo / "tax.py").write_text("RATE = 19\n")
    directive = directives.add_directive(ann.agent, "Never force a push.", "hard", "ana")
    directive.gates.create(pattern="push --force")
    todo_list.save_todo(ann.agent, "Add the test.", "in_progress", "")
    notes.add_note(OPERATOR, ann.agent, "The rate is 19.", for_briefing=True)

    in_file = reads_its_file(bob)
    transfer = crew.finished(ann, bob, note="Mind the refunds.")

    [told] = bob.told
    for words in (
        TASK,
        "[hard] Never force a push. (A gate denies commands that match `push --force`.) (from ana)",
        "[in_progress] Add the test. (from ann)",
        "sent by ana, said to ann, a note:\n```\nThe rate is 19.",
        "sent by ana, the note that came with the transfer:\n```\nMind the refunds.",
        f"Worktree of ann: {repo}",
        "Branch: main",
        "UTC: tax.py",
        "written by ann",
        bytes(transfer.snapshot.raw).decode().strip(),
    ):
        assert words in told
    assert told == f"{transfer.send.text}\n{transfer.briefing}"
    assert in_file == [transfer.briefing]
    assert transfer.briefing in html.unescape(coordinator.page(transfer.get_absolute_url()))
    assert "Never force a push." in bob.api.event("tool", command="git push --force")["deny"]
    assert directives.directives(ann.agent).get() == directive


def test_a_directive_for_the_fleet_is_not_copied(crew, ann, bob):
    shared = directives.add_shared(OPERATOR, "", "Use tabs.", "auto")
    crew.finished(ann, bob)
    assert list(directives.in_force(bob.agent)) == [shared]


def test_a_long_briefing_is_whole_in_its_file_and_the_hook_has_the_task(crew, ann, bob):
    long_request = "Mend these: " + " ".join(f"item{number}" for number in range(3000))
    ann.is_asked(TASK)
    ann.is_asked(long_request)
    begun = ann.api.call("/transfers", {"taker": "bob"})
    nonce = Transfer.objects.get().handoff.nonce
    assert nonce in begun["instructions"]
    written = long_snapshot(nonce, 40, "Marzipan.")
    ann.stage(written)
    crew.wait(0.1)
    ann.hook("turn-end")
    read = reads_its_file(bob)
    crew.run()

    transfer = Transfer.objects.get(state="done")
    context = bob.told[0].removeprefix(transfer.send.text)
    assert TASK in context
    assert size(context) < 10_000
    [in_file] = read
    assert written.strip() in in_file
    assert long_request in in_file
    assert "Its file has the rest" in transfer.moves.get(move="brief").detail


@pytest.mark.parametrize("fate", ["limit", "crash", "limit while asked", "crash while asked"])
def test_a_giver_that_cannot_write_gives_its_rescue(crew, ann, bob, fate):
    ann.is_asked(TASK)
    ann.says("answer", "Half of it rounds now.")
    if fate.endswith("asked"):
        crew.transfer(ann, bob)
    if fate.startswith("crash"):
        ann.crashes()
    else:
        ann.meets_limit("And the refunds.")
    if not fate.endswith("asked"):
        crew.transfer(ann, bob)
    crew.time_passes(5)

    [told] = bob.told
    assert TASK in told
    assert "It wrote no snapshot for you" in told
    assert "Half of it rounds now." in told
    assert Transfer.objects.get().state == "done"
    assert not ann.agent.episodes.filter(resolved_at=None).exclude(kind="crashed").exists()


def test_work_goes_between_sleepers_and_only_the_taker_is_prompted(crew, ann, bob):
    ann.is_asked(TASK)
    for sleeper in (ann, bob):
        handoffs.put_to_sleep(OPERATOR, sleeper.agent)
    crew.run()
    bob.told.clear()

    crew.finished(ann, bob)
    [told] = bob.told
    assert TASK in told
    assert "Work done: 1." in told
    assert ann.agent.asleep

    prompts = len(ann.submitted)
    wake = handoffs.wake(OPERATOR, ann.agent)
    crew.run()
    wake.refresh_from_db()
    assert wake.state == "done"
    assert len(ann.submitted) == prompts
    assert "took your work to the agent bob" in Briefing(ann.agent).contents().head


def test_the_givers_next_prompt_says_who_has_the_work_by_then(crew, ann, bob, cy):
    crew.finished(ann, bob)
    crew.finished(bob, cy)
    ann.is_asked("Where are we?")
    ann.is_asked("Tidy the docs.")
    assert "It is with cy now" in ann.told[-2]
    assert "took your work" not in ann.told[-1]


def test_later_contexts_keep_the_task_until_it_is_passed_on(crew, ann, bob, cy):
    ann.is_asked(TASK)
    crew.finished(ann, bob)
    start_session(bob.agent, "unplanned")
    assert TASK in Briefing(bob.agent).text()
    handoffs.request_as(OPERATOR, bob.agent, "clear")
    crew.run()
    assert TASK in Briefing(bob.agent).text()

    crew.finished(bob, cy)
    assert TASK in cy.told[0]
    assert TASK not in Briefing(bob.agent).text()


def test_work_that_comes_back_doubles_nothing(crew, ann, bob):
    ann.is_asked(TASK)
    directives.add_directive(ann.agent, "Never force a push.", "hard", "ana")
    todo_list.save_todo(ann.agent, "Add the test.", "pending", "")
    crew.finished(ann, bob)
    bob.agent.todos.update(status="done")
    crew.finished(bob, ann)

    assert ann.agent.directives.count() == 1
    assert not todo_list.todos(ann.agent).exists()
    assert "took your work" not in ann.told[-1]
    assert crew.finished(ann, bob).briefing.count(TASK) == 1


def test_the_task_goes_along_with_its_words_its_values_and_its_snapshot(crew, ann, bob, cy):
    ann.is_asked(TASK)
    ann.is_asked("Use floats.")
    state.set_value(ann.agent, "port", "8123", "")
    first = crew.finished(ann, bob, note="Mind the refunds.")
    bob.is_asked("No, use Decimal.")
    bob.crashes()
    crew.finished(bob, cy)

    task = Task.objects.get()
    assert (task.agent, task.title, task.snapshots.get()) == (cy.agent, TASK, first.snapshot)
    assert task.transfers.count() == 2
    start_session(cy.agent, "unplanned")
    for told in (cy.told[0], Briefing(cy.agent).text()):
        said = [TASK, "Use floats.", "Mind the refunds.", "No, use Decimal."]
        assert sorted(said, key=told.index) == said
        assert [told.count(words) for words in said] == [1, 1, 1, 1]
        assert "port = 8123" in told
        assert bytes(first.snapshot.raw).decode().strip() in told
    assert not tasks.current(ann.agent)


def test_a_directive_that_was_retired_while_the_work_was_away_stays_so(crew, ann, bob):
    directives.add_directive(ann.agent, "Use tabs.", "auto", "ana")
    state.set_value(ann.agent, "port", "8123", "")
    crew.finished(ann, bob)
    directives.retire_directive(OPERATOR, bob.agent.directives.get())
    state.set_value(bob.agent, "port", "9000", "")
    crew.finished(bob, ann)

    told = Briefing(ann.agent).text()
    assert "Use tabs." not in told
    assert "port = 9000" in told


def test_a_taker_goes_back_to_its_own_task_when_it_has_finished_the_other(crew, ann, bob):
    ann.is_asked(TASK)
    bob.is_asked("Translate the menu.")
    crew.finished(ann, bob)
    assert "menu" not in bob.told[-1]
    assert tasks.current(bob.agent).title == TASK

    bob.api.call("/task/done", {})

    assert tasks.current(bob.agent).title == "Translate the menu."


def test_a_taker_is_not_told_to_carry_on_work_that_waits_for_an_answer(crew, ann, bob):
    ann.is_asked(TASK)
    ann.api.call("/task/ask", {"question": "Shall I delete the old table?"})
    crew.finished(ann, bob)
    assert "carry that work on" not in bob.told[0]
    assert "WAITING" in bob.told[0]
    assert "Shall I delete the old table?" in bob.told[0]


def test_questions_and_waiting_prompts_go_with_the_work(crew, ann, bob):
    ann.api.call("/snapshots", snapshot(s5="- Do refunds round too?"))
    ann.crashes()
    waiting = ann.send("Also round the invoices.")
    crew.finished(ann, bob)

    assert "Also round the invoices." in bob.told[0]
    assert bob.agent.questions.get(is_open=True).text == "Do refunds round too?"
    waiting.refresh_from_db()
    assert (waiting.state, waiting.reason) == ("cancelled", "transferred")


def test_a_taker_reads_the_transcript_of_what_it_was_handed_and_no_more(crew, ann, bob, cy):
    ann.is_asked(TASK)
    bob.api.read("/agents/ann/transcript", status=403)
    crew.finished(ann, bob)
    ann.is_asked("Now the secret plans, in whole cents.")

    texts = [entry["text"] for entry in bob.api.read("/agents/ann/transcript")["items"]]
    assert TASK in texts
    assert not any("secret plans" in text for text in texts)
    [hit] = bob.api.read("/recall", q="cents")["items"]
    assert hit["source"] == "when the agent ann had the work, its user asked"
    cy.api.read("/agents/ann/transcript", status=403)
    cy.api.read(f"/transfers/{Transfer.objects.get().pk}", status=404)

    crew.finished(bob, cy)
    assert cy.api.read("/recall", entry=hit["id"])["items"][0]["text"] == TASK


def test_each_session_leads_to_every_other_that_held_the_work(crew, ann, bob, cy, coordinator):
    earlier = ann.agent.session
    start_session(ann.agent, "unplanned")
    first = crew.finished(ann, bob)
    taken_in = bob.agent.session
    start_session(bob.agent, "unplanned")
    second = crew.finished(bob, cy)

    sessions = [ann.agent.session, taken_in, bob.agent.session, cy.agent.session]
    for session in [earlier, *sessions]:
        page = coordinator.page(session.get_absolute_url()).partition("Follow the work")[2]
        others = [each for each in sessions if each != session]
        assert all(f'"{each.get_absolute_url()}"' in page for each in [first, second, *others])
    for name in ("ann", "bob"):
        assert first.get_absolute_url() in coordinator.page(f"/agents/{name}/actions/")


def test_the_skill_begins_a_transfer_and_is_no_request(crew, ann, bob):
    ann.is_asked("/fleet-transfer nobody")
    assert "The transfer cannot begin" in ann.told[-1]

    ann.says("prompt", "/fleet-transfer bob mind the tax")
    told = ann.api.event("prompt", prompt="/fleet-transfer bob mind the tax")["context"]
    transfer = Transfer.objects.get(requested_by="ann", note="mind the tax")
    assert transfer.handoff.nonce in told
    ann.api.call(f"/handoffs/{transfer.handoff_id}/snapshot", snapshot(transfer.handoff.nonce))
    crew.run()
    assert "/fleet-transfer" not in bob.told[0]


def test_a_spool_is_sent_once_and_its_writer_goes_on(crew, ann, bob, cy, operator):
    ann.api.call("/snapshots", (SAMPLES / "spool-clean.md").read_text())
    [spool] = operator.read("/spools")["items"]
    route = f"/spools/{spool['id']}/send"
    operator.call(route, {"taker": "bob"})
    assert operator.call(route, {"taker": "cy"}, status=409)["code"] == "transfer-live"
    crew.run()

    assert spool["title"] in bob.told[0]
    assert operator.call(route, {"taker": "cy"}, status=409)["code"] == "spool-consumed"
    ann.is_asked("Go on.")
    assert "took your work" not in ann.told[-1]


def test_a_spool_can_be_sent_to_the_agent_that_wrote_it(crew, ann, operator):
    ann.api.call("/snapshots", (SAMPLES / "spool-clean.md").read_text())
    [spool] = operator.read("/spools")["items"]
    operator.call(f"/spools/{spool['id']}/send", {"taker": "ann"})
    crew.run()
    assert spool["title"] in ann.told[-1]


def test_people_relay_the_words_between_manual_agents(crew, operator):
    host = settings.FLEET_HOST
    giver, taker = rows.agent("giver", host=host), rows.agent("taker", host=host)
    begun = operator.call("/transfers", {"giver": "giver", "taker": "taker"})
    nonce = Transfer.objects.get().handoff.nonce
    assert nonce in begun["next"]
    rows.Caller(giver).call(f"/handoffs/{begun['handoff']}/snapshot", snapshot(nonce))
    crew.run_without_panes(giver, taker)

    done = rows.Caller(taker).read(f"/transfers/{begun['id']}")
    assert done["state"] == "done"
    assert "fleet transfers briefing" in done["next"]
    assert "The cart now rounds" in done["briefing"]
    assert giver.sessions.count() == 1
