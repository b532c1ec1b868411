"""What a transcript tells of a context when hooks do not."""

import pytest

from fleet import agents, clock, diagnosis
from handoffs.cycle import autopilot, examining
from handoffs.models import Handoff
from handoffs.transcripts import prices
from tests.support import rows
from tests.support.documents import snapshot
from tests.support.gemini_files import GeminiFile
from tests.support.transcripts import ClaudeFile, agent_here, catch_up, follow, name_file

pytestmark = pytest.mark.both_stacks(nightly=True)
WINDOW = 1_048_576


@pytest.fixture
def gemini(db):
    return agent_here("gem", "gemini")


@pytest.fixture
def file(gemini, tmp_path):
    return GeminiFile(tmp_path / "chats/session.jsonl")


def reading_of(agent):
    session = agents.find(agent.name).session
    return session.context_percent, session.context_tokens


def causes_of(agent):
    return [session.cause for session in agent.sessions.order_by("pk")]


def test_a_full_gemini_is_handed_off_by_its_models_listed_window(operator, gemini, file):
    operator.call("/autopilot", {"mode": "handoff", "threshold": 40})
    file.turn(tokens=WINDOW // 4)
    follow(gemini, file.path)
    assert reading_of(gemini) == (25, WINDOW // 4)
    assert not Handoff.objects.exists()

    name_file(gemini, file.path, "prompt")
    name_file(gemini, file.path, usage_key="tokens alone", usage_tokens=WINDOW // 8)
    assert reading_of(gemini) == (12.5, WINDOW // 8)

    file.turn(tokens=WINDOW // 2)
    catch_up(gemini)
    assert Handoff.objects.get().automatic


@pytest.mark.parametrize(("model", "tokens"), [("home-made", 900), ("gemini-2.5-pro", 2 * WINDOW)])
def test_a_window_that_is_unlisted_or_outgrown_stays_unknown(gemini, file, model, tokens):
    file.turn(tokens=tokens, model=model)
    follow(gemini, file.path)
    assert reading_of(gemini) == (None, tokens)


def test_claudes_transcript_serves_until_claude_gives_its_own_figure(db, tmp_path):
    agent = agent_here()
    file = ClaudeFile(tmp_path / "one.jsonl")
    usage = {"input_tokens": 900, "cache_read_input_tokens": 99_000, "output_tokens": 100}
    file.answer("One.", usage=usage, model="claude-haiku-4-5")
    follow(agent, file.path)
    assert reading_of(agent) == (50, 100_000)

    name_file(agent, file.path, "prompt")
    name_file(agent, file.path, "status", usage_key="k", usage_percent=10, usage_tokens=100_000)
    file.answer("Two.", usage=usage, model="claude-haiku-4-5")
    catch_up(agent)
    assert reading_of(agent) == (10, 100_000)


def test_claudes_figure_stands_when_it_comes_while_its_model_is_looked_up(
    db, tmp_path, monkeypatch
):
    agent = agent_here()
    file = ClaudeFile(tmp_path / "one.jsonl")
    name_file(agent, file.path, "prompt")
    file.answer("One.", usage={"input_tokens": 900, "output_tokens": 100}, model="home-made")

    def report_meanwhile(models):
        name_file(agent, file.path, "status", usage_key="k", usage_percent=10, usage_tokens=1000)
        return []

    monkeypatch.setattr(prices, "ask_library", report_meanwhile)
    follow(agent, file.path)
    assert reading_of(agent) == (10, 1000)


def test_a_library_that_has_failed_is_not_asked_again_for_each_reply(db, tmp_path, monkeypatch):
    agent, asked = agent_here(), []
    file = ClaudeFile(tmp_path / "one.jsonl")
    name_file(agent, file.path, "prompt")

    def fail(models):
        asked.append(models)
        raise OSError

    monkeypatch.setattr(prices, "ask_library", fail)
    for tokens in (900, 1900):
        file.answer("One.", usage={"input_tokens": tokens, "output_tokens": 100}, model="unread")
        follow(agent, file.path)
    assert (asked, reading_of(agent)) == ([["unread"]], (None, 2000))


def test_a_compaction_opens_one_session_at_its_own_time_with_what_followed(gemini, file):
    file.turn("Before.", tokens=WINDOW // 2)
    moment = clock.now()
    file.compaction(moment)
    file.turn("After.", tokens=WINDOW // 8)
    follow(gemini, file.path)
    file.turn("Later.", tokens=WINDOW // 4)
    follow(gemini, file.path)

    first, second = gemini.sessions.order_by("pk")
    assert (second.cause, second.created_at, first.ended_at) == ("unplanned", moment, moment)
    assert [entry.text for entry in first.entries.filter(by_person=True)] == ["Before."]
    assert (first.replies.count(), second.replies.count()) == (1, 2)
    assert reading_of(gemini) == (25, WINDOW // 4)


def test_each_compaction_during_an_outage_counts_and_leaves_no_old_figure(gemini, file):
    for _ in range(2):
        file.turn()
        file.compaction()
    follow(gemini, file.path)
    assert causes_of(gemini) == ["start", "unplanned", "unplanned"]
    assert reading_of(gemini) == (None, None)


def test_history_opens_no_session_and_gives_no_figure(gemini, file):
    gemini.session.change(created_at=clock.ago(3600))
    file.turn(at=clock.ago(7200))
    file.compaction(clock.ago(60))
    follow(gemini, file.path)
    assert causes_of(gemini) == ["start"]
    assert reading_of(gemini) == (None, None)


def test_a_compaction_that_hooks_report_is_not_doubled(db, tmp_path):
    agent = agent_here()
    file = ClaudeFile(tmp_path / "one.jsonl")
    name_file(agent, file.path, "compacted", source="auto")
    file.compaction()
    follow(agent, file.path)
    assert causes_of(agent) == ["start", "unplanned"]


def test_our_own_compaction_is_not_unplanned(gemini, file):
    caller = rows.Caller(gemini)
    caller.call("/handoffs", {"action": "compact"})
    Handoff.objects.update(state="acting", stage="acting")
    file.compaction()
    follow(gemini, file.path)
    assert causes_of(gemini) == ["start"]


def test_a_compaction_cancels_the_handoff_that_it_overtakes(operator, gemini, file):
    operator.call("/autopilot", {"mode": "handoff"})
    file.turn(tokens=WINDOW - 1)
    follow(gemini, file.path)
    file.compaction()
    catch_up(gemini)
    autopilot.start_waiting()
    handoff = Handoff.objects.get()
    assert (handoff.state, handoff.reason) == ("cancelled", "overtaken")


def test_a_handoff_that_was_asked_for_after_the_compaction_goes_on(operator, gemini, file):
    file.compaction()
    operator.call("/handoffs", {"agent": gemini.name, "action": "compact"})
    follow(gemini, file.path)
    assert Handoff.objects.get().is_live


@pytest.mark.parametrize(
    ("last", "following_hook"), [("prompt", "tool-done"), ("turn-end", "prompt")]
)
def test_the_first_hook_after_a_compaction_briefs(gemini, file, last, following_hook):
    caller = rows.Caller(gemini)
    caller.call("/snapshots", snapshot(big_picture="From an hour of work."))
    name_file(gemini, file.path, "prompt")
    name_file(gemini, file.path, last)
    file.compaction()

    catch_up(gemini)
    assert agents.find(gemini.name).session.cause == "unplanned"
    assert "From an hour of work." in caller.event(following_hook)["context"]
    assert caller.event("tool-done")["context"] == ""


def examined(agent):
    """What `fleet doctor` finds of its context and its autopilot, while its hooks work."""
    agent = agents.find(agent.name)
    hooks = diagnosis.ok(diagnosis.Topic.HOOKS, "They report.")
    context = examining.examine_context(agent, agent.binding, None, hooks)
    return context, examining.examine_autopilot(agent, context)


def test_autopilot_comes_before_geminis_own_compaction_unless_it_is_told_not_to(
    operator, gemini, file
):
    operator.call("/autopilot", {"mode": "handoff"})
    assert examined(gemini)[0]["verdict"] == "unproven"
    file.turn(tokens=WINDOW // 4)
    follow(gemini, file.path)
    context, acting = examined(gemini)
    assert context["evidence"] == "25% full, by its transcript."
    assert acting["evidence"] == "At 40% it starts a compact handoff."
    assert operator.read("/autopilot")["threshold"] == 80
    operator.call("/autopilot", {"agent": gemini.name, "threshold": 70})
    acting = examined(gemini)[1]
    assert acting["verdict"] == "unproven"
    assert "compacts at 50%" in acting["evidence"]


def test_the_doctor_asks_for_tokens_where_the_window_is_unknown(operator, gemini, file):
    operator.call("/autopilot", {"mode": "handoff"})
    file.turn(model="home-made")
    follow(gemini, file.path)
    assert examined(gemini)[1]["verdict"] == "failed"
    operator.call("/autopilot", {"threshold_tokens": 150_000})
    assert examined(gemini)[1]["evidence"] == "At 150k tokens it starts a compact handoff."
