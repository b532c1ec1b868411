"""The board and `fleet status` say what needs a person, and how each agent stands."""

import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from fleet import background, clock, sends
from fleet.attention import announcing, needs, rounds
from fleet.client.http import Api
from fleet.models import Alert, Episode, Send
from fleet.service import periodic
from handoffs.board.episodes import review
from tests.support import nights, replies, rows
from tests.support.documents import snapshot
from tests.support.forms import form_in, forms_in
from tests.support.nights import commit, episode, turn
from tests.support.transcripts import ClaudeFile, agent_here, follow

pytestmark = pytest.mark.both_stacks
CALM = "Nothing needs you."


@pytest.fixture(autouse=True)
def worker(db, monkeypatch):
    return nights.keep_watch(monkeypatch)


@pytest.fixture
def ada(db):
    return agent_here("ada")


@pytest.fixture
def run(fleet, operator, monkeypatch):
    """Commands, answered in this process."""

    def request(api, method, path, body, query):
        given = {name: value for name, value in query.items() if value}
        return json.dumps(operator.read(path, **given)).encode()

    monkeypatch.setenv("FLEET_URL", "http://testserver")
    monkeypatch.setenv("FLEET_TOKEN", "unused")
    monkeypatch.setattr(Api, "request", request)
    return fleet


def words_of(page):
    return " ".join(re.sub(r"<[^>]+>", " ", page).split())


def activity_of(person, name, **query):
    return person.read("/status", agent=name, **query)["items"][0]


def needs_of(person):
    return [(need["kind"], need["agents"]) for need in person.read("/status")["needs"]]


def test_nothing_needs_you_only_while_a_worker_watches(operator, run, ada, worker):
    assert CALM in operator.page("/")
    assert CALM in run("status")

    worker.change(created_at=clock.now())
    for said in (operator.page("/"), run("status")):
        assert CALM not in said
        assert "is still looking" in said

    worker.delete()
    for said in (operator.page("/"), operator.page("/console/"), run("status")):
        assert CALM not in said
        assert f"No worker is running on {ada.host}" in said


def test_a_server_that_cannot_review_its_agents_claims_nothing(operator, monkeypatch):
    def broken_source():
        raise OSError

    monkeypatch.setattr(rounds, "progress", rounds.Progress())
    monkeypatch.setattr(background, "close_old_connections", lambda: None)
    with monkeypatch.context() as patch:
        patch.setattr("handoffs.board.episodes.SOURCES", [broken_source])
        periodic.take_round()
    assert CALM not in operator.page("/")
    assert "has not checked on agents" in operator.read("/status")["doubt"]
    periodic.take_round()
    assert CALM in operator.page("/")


def test_a_question_and_a_failed_send_are_on_the_board_in_the_count_and_in_the_terminal(
    operator, run, ada
):
    rows.Caller(ada).call("/snapshots", snapshot(s5="- Ship **it**?"))
    sends.enqueue(ada, "Go on.", "operator").move(Send.State.FAILED, "exited")
    review()
    assert needs_of(operator) == [("send", ["ada"]), ("question", ["ada"])]
    assert 'data-count="2"' in operator.page("/pulse/")
    for said in (operator.page("/"), operator.page("/console/"), run("status")):
        assert CALM not in said
        assert "is failed: exited" in said
        assert "Ship it?" in said


def test_questions_that_are_left_out_are_counted(operator, run, ada):
    asked = "\n".join(f"- Ship part {number}?" for number in range(6))
    rows.Caller(ada).call("/snapshots", snapshot(s5=asked))
    review()
    for said in (words_of(operator.page("/")), run("status")):
        assert re.search(r"Ship part 3\?\s+and 2 more", said)


def alerted():
    Episode.objects.update(created_at=clock.ago(60), alert_due_at=clock.ago(1))
    announcing.announce()
    return Alert.objects.get()


def test_an_alerts_link_settles_its_episode_and_later_says_how_it_ended(
    operator, coordinator, run, ada
):
    episode(ada, "crashed", 1, capture="Out of <memory>")
    path = alerted().path
    assert path in run("alerts")
    assert forms_in(coordinator.page(path)) == []
    page = operator.page(path)
    assert [form.name for form in forms_in(page)] == ["ReviveForm", "DismissForm"]

    dismiss = form_in(page, "DismissForm")
    operator.post(dismiss.url, dismiss.filled("Dismiss", {}))
    page = operator.page(path)
    assert "This is settled. operator dismissed it." in page
    assert "Out of &lt;memory&gt;" in page
    assert forms_in(page) == []


def test_the_link_of_an_alert_about_several_agents_tells_of_each(operator):
    first, _, _ = (episode(agent_here(name), "gone", 1) for name in ("ada", "bo", "cy"))
    path = alerted().path
    first.resolve("It is back.")
    page = operator.page(path)
    assert "This is settled. It is back." in page
    names = [form.name for form in forms_in(page)]
    assert names == ["ReviveAllForm", *["ReviveForm", "DismissForm"] * 2]


def test_a_reboot_is_one_item_with_one_command_and_later_one_stop(operator, run, ada):
    gone = [episode(agent_here(), "gone", 1) for _ in range(20)]
    for each in gone:
        each.change(outlook=each.way_back)
    for said in (alerted().message, words_of(operator.page("/")), run("status")):
        assert re.findall(r"fleet revive ([\w-]+)", said) == ["--all"]

    episode(ada, "limit", 8, 5, resolution="It was prompted.")
    for each in gone:
        each.resolve("It was revived.")
    for said in (operator.page("/"), run("status")):
        assert said.count("It was revived.") == 1
        assert "It was prompted." in said


def test_stops_that_are_left_out_are_counted(operator, run, ada):
    for hours in range(1, 8):
        episode(ada, "error", hours + 0.5, hours)
    assert "2 more on the timeline" in words_of(operator.page("/"))
    assert "and 2 earlier" in run("status")


def test_the_link_of_a_held_sends_alert_has_the_sends_own_form(operator, ada):
    sends.enqueue(ada, "Go on.", "operator").move(Send.State.HELD, "draft")
    review()
    assert form_in(operator.page(Alert.objects.get().path), "SettleSend")


def test_a_lost_worker_is_one_item_for_all_the_agents_that_it_hides(operator, worker):
    for name in ("ada", "bo"):
        episode(agent_here(name), "blind", 1)
    worker.delete()
    assert needs_of(operator) == [("worker", ["ada", "bo"])]


def test_a_frozen_tmux_server_is_told_of_once(operator, ada):
    ada.socket.change(error="tmux does not answer.")
    assert needs_of(operator) == [("socket", [])]
    episode(ada, "blind", 1, detail="tmux does not answer.")
    assert needs_of(operator) == [("blind", ["ada"])]


def test_agents_at_one_limit_are_one_item_and_none_reads_ready(operator, run):
    names = [f"agent-{number:02}" for number in range(20)]
    for name in names:
        plan = {"resets_at": clock.after(7300), "outlook": "It is prompted after the reset."}
        episode(agent_here(name), "limit", 1, **plan)
    episode(agent_here("crasher"), "crashed", 0.5)

    assert needs_of(operator) == [("crashed", ["crasher"]), ("limit", names)]
    assert len(needs.present()) == 2
    for said in (words_of(operator.page("/")), run("status")):
        assert said.count("It is prompted after the reset. It resets in 2 h") == 1
        assert "and 8 more" in said
        assert "ready" not in said.split()


def test_what_differs_between_the_agents_of_one_item_is_told_by_name(operator):
    episode(agent_here("ada"), "limit", 1, outlook="It is prompted.")
    episode(agent_here("bo"), "limit", 1, outlook="It waits for you.")
    [need] = operator.read("/status")["needs"]
    assert need["outlook"] == "ada: It is prompted. bo: It waits for you."


def test_the_board_leaves_a_long_list_to_the_console(operator):
    for _ in range(10):
        episode(agent_here(), "stalled", 1)
    assert "2 more on the console" in operator.page("/")
    assert operator.page("/console/").count("It is stalled.") == 10


def test_an_agents_night_reads_the_same_on_the_board_and_in_the_terminal(operator, run, ada):
    turn(ada, 9, 8, "An earlier answer.")
    turn(ada, 5, 3.1, "The cart **rounds** <b>now</b>.")
    commit(ada, "Round the cart", 4)
    commit(ada, "Last week's work", 170)
    replies.reply(ada, at=nights.hours_ago(4), input=1_000_000)
    episode(ada, "limit", 8, 5, resolution="It was prompted, and went on.")

    for said in (words_of(operator.page("/")), run("agent", "show", "ada")):
        assert re.search(r"idle (for )?3 h", said)
        assert "Round the cart" in said
        assert "Last week" not in said
        assert "$1.00" in said
        assert "It was prompted, and went on." in said
    assert "The cart rounds &lt;b&gt;now&lt;/b&gt;." in operator.page("/")
    assert re.search(r"ada +ready +3 h +1 +\$1.00 +- +The cart rounds <b>now</b>\.", run("status"))
    assert re.search(r"ada +ready +3 h +2 ", run("status", "--since", "2w"))
    assert re.search(r"ada +ready +3 h +0 +- ", run("status", "--since", "1h"))


def test_in_a_long_turn_the_last_words_come_from_the_transcript(operator, ada, tmp_path):
    file = ClaudeFile(tmp_path / ".claude/projects/shop/one.jsonl")
    file.answer("Halfway through the tests.")
    follow(ada, file.path)
    ada.turns.all().delete()
    turn(ada, 5, 4, "An earlier answer.")
    turn(ada, 2, None)
    ada.binding.change(state="busy")

    activity = activity_of(operator, "ada")
    assert activity["last_words"]["text"] == "Halfway through the tests."
    assert activity["idle_since"] is None
    assert "working 2 h" in words_of(operator.page("/"))


def test_the_parts_of_a_report_stay_apart_and_its_row_fits_the_terminal(run, ada, monkeypatch):
    turn(ada, 5, 4, "## Summary\n\n- Fixed `cart.py`\n- Added tests.\n\n" + "They pass. " * 30)
    monkeypatch.setenv("COLUMNS", "100")
    [row] = [line for line in run("status").splitlines() if line.startswith("ada")]
    assert "Summary · Fixed cart.py · Added tests. They pass." in row
    assert 90 < len(row) <= 100


def test_an_error_is_not_what_the_agent_last_said(operator, ada):
    turn(ada, 5, 4, "Fixed.")
    turn(ada, 3, 2, "API Error: 500", ending="failed")
    assert activity_of(operator, "ada")["last_words"]["text"] == "Fixed."


def test_a_commit_that_may_be_anothers_says_so(operator, run, ada):
    commit(ada, "Her own", 3)
    for agent in (ada, agent_here("bo")):
        commit(agent, "Either's", 2, sha="abc123")
    latest = activity_of(operator, "ada")["commits"]["latest"]
    assert [(each["subject"], each["shared"]) for each in latest] == [
        ("Either's", True),
        ("Her own", False),
    ]
    assert "2 commits (1 shared)" in words_of(operator.page("/"))
    assert "2 (1 shared)" in run("status")


def test_commits_that_git_could_not_tell_of_are_unverified(operator, run, ada):
    turn(ada, 5, 4, git="unverified")
    assert "unverified" in operator.page("/")
    assert "0 (unverified)" in run("status")


def test_agents_follow_their_lead_and_a_mere_coordinator_leads_nobody(operator, run):
    agent_here("ada", coordinator="zoe")
    agent_here("bo", coordinator="cy")
    agent_here("cy")
    agent_here("zoe", is_lead=True)
    listed = [(each["name"], each["lead"]) for each in operator.read("/status")["items"]]
    assert listed == [("bo", ""), ("cy", ""), ("zoe", ""), ("ada", "zoe")]
    assert "led by zoe" in operator.page("/")
    assert "└ ada" in run("status")


def test_a_time_that_cannot_be_read_is_refused_by_name(operator, ada):
    assert "'soon' is not a time" in operator.read("/status", 422, since="soon")["detail"]
    assert "is not a time" in operator.page("/", since="soon")


@pytest.mark.parametrize("path", ["/", "/console/", "/timeline/", "/api/v1/status"])
def test_the_queries_do_not_grow_with_the_fleet(operator, path):
    def queries(agents):
        for _ in range(agents):
            agent = agent_here(coordinator="agent-0", is_lead=True)
            turn(agent, 5, 4, "Done.")
            commit(agent, "Work", 4.5)
            replies.reply(agent, input=1000)
            episode(agent, "error", 4, 3)
            episode(agent, "limit", 1)
            episode(agent, "stalled", 1)
            episode(agent, "crashed", 1)
            held = sends.enqueue(agent_here(), "Go on.", "operator")
            held.move(Send.State.HELD, "draft")
            episode(held.agent, "send", 1, subject=held.pk)
        operator.get(path)  # the first look at a model stores its prices
        with CaptureQueriesContext(connection) as captured:
            assert operator.get(path).status_code == 200
        return len(captured)

    with_few = queries(2)
    assert queries(10) - with_few < 3  # a row that has aged meanwhile may cost one
