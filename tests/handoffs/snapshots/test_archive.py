import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from handoffs.cycle import autopilot
from handoffs.models import Draft, Note, Snapshot
from handoffs.snapshots import search
from tests.support import SAMPLES, rows
from tests.support.documents import snapshot

pytestmark = pytest.mark.both_stacks


def cycle(agent, text=snapshot, action="compact"):
    handoff = agent.call("/handoffs", {"action": action})
    return agent.call(f"/handoffs/{handoff['id']}/snapshot", text(handoff["nonce"]))


@pytest.mark.guarantee(5)
def test_a_post_is_kept_byte_for_byte_whatever_its_content_type(agent):
    content = (SAMPLES / "standard-bom-frontmatter-colon.md").read_bytes() + b"a=1&b=%20\r\n"
    posted = agent.post("/api/v1/snapshots", content, "application/x-www-form-urlencoded")
    assert (posted.status_code, posted.json()["resume_steps"]) == (201, 3)
    assert agent.read(f"/snapshots/{posted.json()['id']}/raw") == content


def test_json_by_section_comes_back_as_the_same_fields(agent):
    fields = {str(n): f"1. Text of {n}\n\n## 2. Not a section" for n in range(1, 17)}
    posted = agent.call("/snapshots", {"format": "extended", "sections": fields})
    assert agent.read(f"/snapshots/{posted['id']}")["fields"] == fields


def test_an_invalid_post_is_refused_with_its_causes_and_kept_as_a_draft(agent):
    text = snapshot(s9="Later.")
    refused = agent.call("/snapshots", text, 422)
    assert refused["cause"] == "resume-plan-no-step"
    assert agent.read(f"/drafts/{refused['draft']}/raw") == text.encode()
    assert Draft.objects.get().fields["9"] == "Later."
    assert not Snapshot.objects.exists()


def test_the_limits_are_refused_by_name(agent, operator, settings):
    settings.FLEET_SNAPSHOT_BYTES = 100
    assert "FLEET_SNAPSHOT_BYTES" in agent.call("/snapshots", snapshot(), 413)["detail"]
    settings.FLEET_SEND_BYTES = 10
    refusal = operator.call("/sends", {"agent": "agent-1", "text": "x" * 11}, 413)
    assert "FLEET_SEND_BYTES" in refusal["detail"]
    settings.FLEET_REQUESTS_PER_MINUTE = 0
    assert "FLEET_REQUESTS_PER_MINUTE" in agent.read("/whoami", 429)["detail"]
    assert operator.read("/whoami")["role"] == "operator"


def test_a_repeated_idempotency_key_has_one_effect_and_stores_no_secret(agent, operator):
    key = {"Idempotency-Key": "once"}
    posted = agent.call("/snapshots", snapshot(), **key)
    assert agent.call("/snapshots", snapshot(), **key) == posted
    assert agent.call("/snapshots", snapshot(s2="Other."), 422, **key)["code"] == "key-reused"
    assert Snapshot.objects.count() == 1
    body = {"name": "ci", "role": "coordinator"}
    first = operator.call("/tokens", body, **key)
    second = operator.call("/tokens", body, **key)
    assert first["token"]
    assert second == first | {"token": None}


@pytest.mark.guarantee(1)
def test_a_snapshot_that_cannot_be_stored_starts_no_action(db, monkeypatch):
    def full(*_):
        raise OperationalError("database or disk is full")

    agent = rows.Caller(rows.bound_agent())
    handoff = agent.call("/handoffs", {"action": "compact"})
    monkeypatch.setattr(search, "add", full)
    refusal = agent.call(f"/handoffs/{handoff['id']}/snapshot", snapshot(handoff["nonce"]), 503)
    assert refusal["cause"] == "not-stored"
    after = agent.read(f"/handoffs/{handoff['id']}")
    assert (after["state"], after["causes"][0]["cause"]) == ("requested", "not-stored")
    assert not Snapshot.objects.exists()


def test_the_server_derives_identity_and_a_nonce_is_good_once(agent):
    session = agent.read("/whoami")["session"]
    done = cycle(
        agent, lambda nonce: f"---\nsession_id: current\nagent: me\n---\n{snapshot(nonce)}"
    )
    stored = agent.read(f"/snapshots/{done['snapshot']}")
    assert (stored["agent"], stored["session_id"]) == ("agent-1", session)
    agent.call(f"/handoffs/{done['id']}/snapshot", snapshot(done["nonce"]), 409)


def test_a_replayed_reading_or_one_of_unknown_size_triggers_nothing(operator):
    agent = rows.Caller(rows.bound_agent("full"))

    def percent_after(**usage):
        agent.event("status", **usage)
        return operator.read("/agents/full")["context_percent"]

    agent.event("prompt")
    assert percent_after(usage_key="a", usage_percent=90) == 90
    assert "90% full" in agent.event("tool-done")["context"]
    assert agent.event("tool-done")["context"] == ""
    agent.event("compacted", source="auto")
    operator.call("/autopilot", {"mode": "handoff"})
    agent.event("prompt")
    assert percent_after(usage_key="a", usage_percent=90) is None
    assert percent_after(usage_key="b", usage_tokens=150_000) is None
    assert "unknown" in operator.page("/")
    assert agent.read("/handoffs")["items"] == []


def test_autopilot_has_a_cap_on_handoffs_at_once(operator, settings):
    settings.FLEET_AUTOPILOT_AT_ONCE = 2
    operator.call("/autopilot", {"mode": "handoff"})
    for _ in range(3):
        agent = rows.Caller(rows.bound_agent())
        agent.event("prompt")
        agent.event("status", usage_key="k", usage_percent=95)
    started = operator.read("/handoffs")["items"]
    assert len(started) == 2
    operator.call(f"/handoffs/{started[0]['id']}/cancel")
    autopilot.start_waiting()
    assert len(agent.read("/handoffs")["items"]) == 1


TEXTS = {
    "one": "Asked agent-1 about `fleet/tasks.py` at 4f9a2c1e77aa01; the cart is slow.",
    "twelve": "Asked agent-12 and agent 3 about 1 fleet of tasks. The slow cart.",
    "japanese": "運賃表の取り込みは完了。ＡＢＣ",
    "long": "filler word " * 20_000 + "needle in the far end",
}


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("agent-1", ["one"]),
        ("fleet/tasks.py", ["one"]),
        ("4F9A2C1", ["one"]),
        ('"slow cart"', ["twelve"]),
        ("slow cart", ["twelve", "one"]),
        ("運賃", ["japanese"]),
        ("取り込み abc", ["japanese"]),
        ("賃運", []),
        ('"needle in the far"', ["long"]),
        ('" OR * NEAR( %', []),
    ],
)
def test_search_finds_what_it_should(agent, query, found):
    names = {agent.call("/snapshots", text)["id"]: name for name, text in TEXTS.items()}
    items = agent.read("/snapshots", q=query)["items"]
    assert [names[item["id"]] for item in items] == found
    assert all("**" in item["snippet"] for item in items)


def test_the_log_is_filtered_and_paged(agent, coordinator):
    cycle(agent, action="clear")
    agent.call("/snapshots", "A <b>lesson</b>.")

    def count(**filters):
        return len(coordinator.read("/snapshots", **filters)["items"])

    assert [count(action="clear"), count(format="freeform"), count(until="2020-01-01")] == [1, 1, 0]
    assert count(repository="git.example/shop", agent="agent-1") == 2
    assert coordinator.read("/snapshots", limit=1)["next_page"] == 2
    assert "&lt;b&gt;<mark>lesson</mark>" in coordinator.page("/log/", q="lesson")


@pytest.mark.parametrize("path", ["/", "/log/", "/log/?q=cents", "/questions/", "/console/"])
def test_a_page_makes_the_same_number_of_queries_for_any_number_of_rows(coordinator, path):
    def queries(agents):
        for _ in range(agents):
            rows.Caller(rows.bound_agent()).call("/snapshots", snapshot(s5="- Why?"))
        with CaptureQueriesContext(connection) as captured:
            assert coordinator.get(path).status_code == 200
        return len(captured)

    assert queries(1) == queries(8)


def test_an_answer_and_a_note_are_news_once_and_are_attributed(agent, coordinator):
    def asking(nonce):
        return snapshot(nonce, s5="- Which site first?\n- And when?")

    cycle(agent, asking)
    first, _ = coordinator.read("/questions")["items"]
    coordinator.call(f"/questions/{first['id']}/answer", {"text": "The north one."})
    coordinator.call("/notes", {"agent": "agent-1", "text": "Private."})
    cycle(agent, asking)
    assert [each["text"] for each in coordinator.read("/questions")["items"]] == ["And when?"]
    for _ in range(2):
        text = agent.read("/briefing")["text"]
        assert "coordinator answers: The north one." in text
        assert "Private" not in text
    cycle(agent)
    later = agent.read("/briefing")["text"]
    assert (later.count("The north one."), "Notes and answers" in later) == (1, False)
    assert [each["text"] for each in coordinator.read("/questions")["items"]] == ["And when?"]
    assert Note.objects.count() == 2


def test_a_briefing_is_light_after_a_compact_and_a_lesson_does_not_displace_the_snapshot(agent):
    agent.call("/state", {"key": "port", "value": "8080"})
    cycle(agent)
    agent.call("/snapshots", "A lesson.")
    light = agent.read("/briefing")["text"]
    assert "You were compacted, not restarted." in light
    for words in ("whole cents", "port = 8080", "Unverified"):
        assert words in light
    assert "A lesson" not in light


def test_working_memory_brings_directives_that_outlive_it_until_retired(agent, operator):
    text = (SAMPLES / "working-memory-clean.md").read_bytes()
    agent.call("/snapshots", text)
    found = agent.read("/directives")["items"]
    assert [each["tag"] for each in found] == ["auto", "auto", "confirm", "hard"]
    agent.call(f"/directives/{found[3]['id']}/retire", status=403)
    operator.call(f"/directives/{found[3]['id']}/retire")
    agent.call("/snapshots", text)
    assert agent.read("/directives")["items"] == found[:3]


def test_only_an_operator_unlocks_a_gate_and_only_for_one_use(agent, operator):
    directive = agent.call("/directives", {"text": "No force pushes.", "tag": "hard"})
    gate = operator.call(
        f"/directives/{directive['id']}/gates", {"pattern": r"push.*(-f|--force)", "regex": True}
    )
    operator.call(f"/directives/{directive['id']}/gates", {"pattern": "(", "regex": True}, 422)

    def denied(command):
        return "No force pushes." in agent.event("tool", command=command)["deny"]

    assert [denied("git push"), denied("cd a && git PUSH \\\n --force")] == [False, True]
    agent.call(f"/gates/{gate['id']}/unlock", status=403)
    operator.call(f"/gates/{gate['id']}/unlock")
    assert [denied("git push -f"), denied("git push -f")] == [False, True]
