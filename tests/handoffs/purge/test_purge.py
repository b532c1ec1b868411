"""After a purge the secret is nowhere, and all that did not hold it is as it was."""

import hashlib
import html

import pytest
from django.db import connection

from fleet import sends
from fleet.access import Caller
from fleet.models import Alert, AuditEntry, Episode, Send
from fleet.terminal import runtimes
from fleet.terminal.transcripts import files
from handoffs.carried import account
from handoffs.memory import directives as orders
from handoffs.memory import notes, todo_list
from handoffs.models import Draft, Entry, Snapshot, Spool, Transcript, Transfer
from handoffs.purge.cutting import Secret, Sentences
from handoffs.transcripts import storing
from tests.support import SAMPLES, rows
from tests.support.documents import snapshot
from tests.support.traces import every_row, pages_holding, tables_holding
from tests.support.transcripts import ClaudeFile, agent_here, follow, name_file

pytestmark = [pytest.mark.both_stacks, pytest.mark.django_db]
WORD = "quokkaberry"
LINE = f"The <door> code is **{WORD}** until Friday."
ASKED = f"May I keep using {WORD} for staging?"
KEY = "ghp_" + "Zq8x" * 9
REASON = {"reason": "It holds a secret."}


@pytest.fixture
def cart(operator):
    return rows.Caller(agent_here("cart"))


def now_stored():
    with connection.cursor() as cursor:
        return every_row(cursor, connection.vendor)


def lost_since(before, word):
    """The rows that did not hold the word, and are changed or gone."""
    after = now_stored()
    bookkeeping = ("handoffs_search_", "handoffs_entry_search_", "sqlite_", "fleet_token")
    tables = [table for table in before if not table.startswith(bookkeeping)]
    gone = [(table, row) for table in tables for row in before[table] - after[table]]
    return [(table, row) for table, row in gone if word not in row.lower()]


def purge(operator, posted, status=200, **more):
    return operator.call(f"/snapshots/{posted['id']}/purge", REASON | more, status)


def memory(*directives):
    sample = (SAMPLES / "working-memory-clean.md").read_text()
    return sample + "".join(f"- [hard候補] {text}\n" for text in directives)


def ended_send(agent, text, capture=""):
    send = sends.enqueue(agent, text, "operator")
    send.change(state=Send.State.DELIVERED, capture=capture)
    return send


def spread(operator, cart, file, line, asked, picture):
    """A snapshot, and a record of each kind that repeats some of it."""
    agent = cart.holder
    text = snapshot(big_picture=picture, s4=line, s5=f"- {asked}")
    file.prompt("Write that down.")
    file.tool("Write", {"file_path": "snapshot.md", "content": text}, "Written.")
    file.answer(line)
    name_file(agent, file.path, answer=line)
    follow(agent, file.path)
    cart.call("/snapshots", text.replace(picture, ""), 422)
    operator.call("/snapshots", text.replace(picture, ""), 422)
    posted = cart.call("/snapshots", text, **{"Idempotency-Key": picture[:8]})
    file.hook_context(f"Briefing for cart\n{text}")
    follow(agent, file.path)
    operator.post("/drafts/", {"snapshot": posted["id"]})
    operator.call("/notes", {"agent": "cart", "text": f"You wrote: {line} Mind that."})
    wrapped = f"\x1b[1m{line[:29]}\x1b[0m\n  {line[29:]}"
    ended_send(agent, f"You asked: “{asked}” Yes.", capture=wrapped)
    Alert.objects.create(key=picture[:8], message=f"cart asks: {asked[:-4]}…", path="/")
    Episode.objects.create(
        agent=agent, kind="crashed", subject=picture[:8], detail=line, capture=wrapped[:-9]
    )
    AuditEntry.objects.create(who="operator", what="send", subject="cart", detail=line)
    Transfer.objects.create(
        giver=agent,
        taker=rows.agent(),
        snapshot_id=posted["id"],
        state="cancelled",
        deadline=agent.created_at,
        briefing=html.escape(text),
        whereabouts=[line],
    )
    return posted


@pytest.mark.parametrize("named", [{}, {"secret": WORD}], ids=["unnamed", "named"])
def test_the_secret_is_nowhere_and_nothing_else_has_changed(operator, cart, tmp_path, named):
    file = ClaudeFile(tmp_path / "cart.jsonl")
    spread(operator, cart, file, "Ledgers balance monthly.", "Which currency?", "Refunds work.")
    posted = spread(operator, cart, file, LINE, ASKED, f"Deployed with {WORD}.")
    before = now_stored()
    assert len(tables_holding(WORD, before)) >= 15

    purged = purge(operator, posted, reason=f"It says: {LINE}", **named)

    assert tables_holding(WORD, now_stored()) == set()
    assert lost_since(before, WORD) == []
    assert pages_holding(WORD, lambda path: operator.get(path, follow=True).text, "/") == []
    assert operator.read("/snapshots", q=WORD)["items"] == []
    assert operator.read("/transcripts", q=WORD)["items"] == []
    assert (purged["agent"], purged["copies"]["draft"]) == ("cart", 3)
    assert operator.read("/notes", agent="cart")["items"][-1]["text"].endswith(" Mind that.")
    Transcript.objects.update(offset=0, seal="", memory={})
    follow(cart.holder, file.path)
    assert tables_holding(WORD, now_stored()) == set()


def test_what_a_later_snapshot_also_holds_stays_until_that_is_purged_too(operator, cart):
    shared = "Always squash before merging."
    first = cart.call("/snapshots", memory(shared, f"Sign in with {WORD}."))
    second = cart.call("/snapshots", memory(shared))
    asking = cart.call("/snapshots", snapshot(s5=f"- Which currency?\n- {ASKED}"))
    cart.call("/snapshots", snapshot(s5="- Which currency?"))
    own = orders.add_directive(cart.holder, f"Quoted, but a person's: {shared}", "hard", "ann")

    purge(operator, first)
    purge(operator, asking)
    assert tables_holding(WORD, now_stored()) == set()
    assert cart.holder.directives.filter(text=shared, tag="hard").exists()
    assert [each["text"] for each in operator.read("/questions")["items"]] == ["Which currency?"]

    purge(operator, second)
    assert list(cart.holder.directives.filter(text__contains=shared)) == [own]


def test_a_gate_stays_in_force_when_the_words_of_its_directive_go(operator, cart):
    posted = cart.call("/snapshots", memory(f"Never force a push, even with {WORD}."))
    gate = cart.holder.directives.last().gates.create(pattern="--force")
    purge(operator, posted)
    gate.refresh_from_db()
    assert (gate.pattern, gate.directive.text) == ("--force", "[purged]")


def test_a_named_secret_is_cut_out_of_other_snapshots_and_standing_records(operator, cart):
    other = snapshot(big_picture=f"Rotating {WORD} is next.")
    operator.call("/imports?agent=old", other)
    posted = cart.call("/snapshots", memory(f"Sign in with {WORD}.", "Always squash commits."))
    todo_list.save_todo(cart.holder, f"Rotate {WORD}.", "pending", "operator")
    before = now_stored()

    purge(operator, posted, secret=f"{WORD}\n")

    assert tables_holding(WORD, now_stored()) == set()
    assert lost_since(before, WORD) == []
    assert cart.holder.directives.filter(text="Sign in with [purged].").exists()
    [kept] = operator.read("/snapshots", q="rotating")["items"]
    assert operator.read(f"/snapshots/{kept['id']}/raw").decode() == other.replace(WORD, "[purged]")
    assert "cut a secret out" in operator.page(f"/snapshots/{kept['id']}/")
    assert kept["sha256"] == hashlib.sha256(other.replace(WORD, "[purged]").encode()).hexdigest()
    operator.call("/imports?agent=old", other)
    assert Snapshot.objects.count() == 2


def test_a_key_of_a_known_shape_goes_everywhere_unnamed(operator, cart):
    cart.call("/snapshots", snapshot(s4=f"CI signs in with `{KEY}`."))
    posted = cart.call("/snapshots", snapshot(s4=f"Token: {KEY}"))
    purge(operator, posted)
    assert tables_holding(KEY[4:], now_stored()) == set()


def test_a_reworded_copy_of_a_random_word_goes_too(operator, cart):
    operator.call("/snapshots", snapshot(big_picture="", s4="Try k3Jx9Pq2Lm7w again."), 422)
    purge(operator, cart.call("/snapshots", snapshot(s4="The login takes k3Jx9Pq2Lm7w.")))
    assert Draft.objects.get().fields["4"] == "Try [purged] again."
    assert tables_holding("k3Jx9Pq2Lm7w", now_stored()) == set()


@pytest.mark.parametrize("named", [{}, {"secret": WORD}], ids=["unnamed", "named"])
def test_a_spool_loses_its_name(operator, named):
    text = (SAMPLES / "spool-clean.md").read_text().replace("booking-3fa9", f"{WORD}-3fa9")
    operator.call("/imports", text)
    spool = Spool.objects.get()
    AuditEntry.objects.create(who="ann", what="resume", subject=f"spool {spool.name}")
    purge(operator, {"id": spool.snapshot_id}, **named)
    assert tables_holding(WORD, now_stored()) == set()


def test_an_entrys_named_secret_leaves_the_entries_that_repeat_it(operator, cart, tmp_path):
    file = ClaudeFile(tmp_path / "cart.jsonl")
    file.prompt(LINE)
    file.tool("Bash", {"command": f"login --with {WORD}"}, f"{WORD}: accepted")
    file.answer("Signed in.")
    prompt, *_ = follow(cart.holder, file.path)
    before = now_stored()

    operator.call(f"/transcripts/{prompt.pk}/purge", REASON | {"secret": WORD})
    Transcript.objects.update(offset=0, seal="", memory={})
    texts = [entry.text for entry in follow(cart.holder, file.path)]

    assert texts == ["", "Bash login --with [purged]", "[purged]: accepted", "Signed in."]
    assert tables_holding(WORD, now_stored()) == set()
    assert tables_holding(WORD, before) >= {Entry._meta.db_table}
    assert len(operator.read("/transcripts", q="accepted")["items"]) == 1


def test_a_purge_that_would_do_harm_is_refused_and_changes_nothing(operator, cart):
    posted = cart.call("/snapshots", snapshot(s4=LINE))
    waiting = sends.enqueue(cart.holder, LINE, "operator")
    before = now_stored()
    assert purge(operator, posted, 422, secret="door")["code"] == "bad-secret"
    assert purge(operator, posted, 422, secret="quokkaberi")["code"] == "bad-secret"
    assert f"Send {waiting.pk} " in purge(operator, posted, 409)["detail"]
    assert lost_since(before, "no such word") == []


def test_a_secret_that_was_left_in_other_words_can_be_named_afterwards(operator, cart):
    posted = cart.call("/snapshots", snapshot(s4=LINE))
    operator.call("/notes", {"agent": "cart", "text": f"Stop using {WORD}."})
    assert "search for the secret" in purge(operator, posted)["detail"]
    purge(operator, posted, 410)
    assert purge(operator, posted, secret=WORD)["copies"] == {"note": 1}
    assert tables_holding(WORD, now_stored()) == set()


def test_what_was_not_copied_from_a_snapshot_stays(operator, cart, tmp_path):
    agent, file = cart.holder, ClaudeFile(tmp_path / "cart.jsonl")
    request, command = "Parse dates with our own helper.", "pytest tests/refunds --maxfail 1"
    file.prompt(request)
    file.hook_context(f"An earlier briefing.\n{command}")
    file.tool("Bash", {"command": command}, "4 passed")
    [prompt, *_] = follow(agent, file.path)
    posted = cart.call("/snapshots", snapshot(s4=f"{request}\n{command}\n{LINE}"))
    file.hook_context(f"A later briefing.\n{request}\n{LINE}\nGo on.")
    texts = [entry.text for entry in follow(agent, file.path)]

    purged = purge(operator, posted)

    later = f"A later briefing.\n{request}\n[purged]\nGo on."
    assert [entry.text for entry in agent.entries.all()] == [*texts[:-1], later]
    assert f"Stays, and has some of the same words: entry {prompt.pk}" in purged["effects"]


def test_an_entrys_purge_leaves_the_rest_of_the_briefings_that_quote_it(operator, cart, tmp_path):
    file = ClaudeFile(tmp_path / "cart.jsonl")
    briefing = f"Tidy the cart today.\n{{}}\n{account.END}"
    file.hook_context(briefing.format("Nothing else."))
    file.prompt(LINE)
    file.hook_context(briefing.format(LINE))
    _, prompt, _ = follow(cart.holder, file.path)
    operator.call(f"/transcripts/{prompt.pk}/purge", REASON)
    texts = [entry.text for entry in cart.holder.entries.all()]
    assert texts == [briefing.format("Nothing else."), "", briefing.format("[purged]")]


def test_an_answer_keeps_its_question(operator, cart):
    posted = cart.call("/snapshots", snapshot(s5=f"- {ASKED}\n- Which currency is used?"))
    asked = cart.holder.questions.get(text=ASKED)
    note = notes.answer(Caller("ann", "operator"), asked, "No, never.")
    purge(operator, posted)
    [question] = cart.holder.questions.all()
    assert (question.text, question.answer) == ("[purged]", note)


@pytest.mark.parametrize("named", [{}, {"secret": WORD}], ids=["unnamed", "named"])
def test_a_purge_says_first_what_it_will_change(operator, cart, tmp_path, named):
    posted = spread(operator, cart, ClaudeFile(tmp_path / "cart.jsonl"), LINE, ASKED, "It works.")
    question = cart.holder.questions.get()
    before = now_stored()
    planned = purge(operator, posted, dry_run=True, **named)
    page = operator.page(f"/snapshots/{posted['id']}/purge/")
    assert lost_since(before, "no such word") == []
    assert "Is deleted: question" in page
    fate = "Loses the secret" if named else "Is deleted"
    assert f"{fate}: question {question.pk}" in planned["effects"]
    done = purge(operator, posted, **named)
    assert (done["copies"], done["effects"]) == (planned["copies"], planned["effects"])


def test_only_the_secret_can_be_cut_and_the_snapshot_still_briefs(operator, cart):
    text = snapshot(big_picture=f"Deployed with {WORD.title()}.", s4=LINE)
    posted = cart.call("/snapshots", text)
    assert purge(operator, posted, 422, only_secret=True)["code"] == "bad-secret"
    assert purge(operator, posted, secret=WORD, only_secret=True)["state"] == "kept"
    left = text.replace(WORD, "[purged]").replace(WORD.title(), "[purged]")
    assert operator.read(f"/snapshots/{posted['id']}/raw").decode() == left
    assert "Deployed with [purged]." in cart.read("/briefing")["text"]
    assert tables_holding(WORD, now_stored()) == set()


def test_a_named_secret_stays_gone_however_it_comes_again(operator, cart, tmp_path):
    agent, file = cart.holder, ClaudeFile(tmp_path / "cart.jsonl")
    file.tool("Bash", {"command": "cat door"}, WORD)
    _, result = follow(agent, file.path)
    old = ClaudeFile(tmp_path / "old.jsonl")
    old.prompt(LINE)
    [read] = files.read_whole(old.path, runtimes.get("claude").transcript_reader)
    prepared = storing.prepare(read.batch)  # an import that is under way
    operator.call(f"/transcripts/{result.pk}/purge", REASON | {"secret": WORD, "only_secret": True})

    storing.store(agent.transcripts.get(), prepared, storing.live_timeline)
    file.prompt(f"Use {WORD.upper()}.")
    file.tool("Edit", {"file_path": "a", "old_string": "x", "new_string": f"-p{WORD}1"}, WORD)
    name_file(agent, file.path, "prompt", prompt=LINE)
    name_file(agent, file.path, answer=LINE, background=[{"kind": "shell", "label": LINE}])
    follow(agent, file.path)
    sends.enqueue(agent, LINE, "operator").move(Send.State.DELIVERED)
    operator.call("/notes", {"agent": "cart", "text": LINE})
    cart.call("/snapshots", snapshot(s4=LINE))
    cart.call("/snapshots", snapshot(big_picture="", s4=LINE), 422)
    for _ in range(2):
        operator.call("/imports?agent=old", snapshot(s4=LINE))

    assert tables_holding(WORD, now_stored()) == set()
    assert agent.entries.filter(text="Use [purged].").exists()
    assert Snapshot.objects.count() == 2


@pytest.mark.parametrize(
    ("secret", "text", "left"),
    [
        ("p<a&ss>1", "is p&lt;a&amp;ss&gt;1 now", "is [purged] now"),
        ("p@ss/word", "db://me:p%40ss%2Fword@host", "db://me:[purged]@host"),
        ("correct-horse-staple", "correct-\x1b[0m\n│ horse-staple!", "[purged]!"),
        ("Correct Horse Staple", "spool correct-horse-staple-3fa9", "spool [purged]-3fa9"),
        ("correct-horse-staple", "Use correct-horse-st…", "Use [purged]…"),
        ("Hunter22", "HUNTER22 or hunter22", "[purged] or [purged]"),
        ("Пароль22", "это пАРОЛЬ22", "это [purged]"),
        ("abc123def456(tail9", "PASSWORD=[masked](tail9 next", "PASSWORD=[purged] next"),
        ("head,abc123def456", "is head,[masked].", "is [purged]."),
        ("abc123def456(tail9", "PASSWORD=[masked](tall", "PASSWORD=[masked](tall"),
        ("123456", "at 12:34:56", "at 12:34:56"),
        ("correct-horse-staple", "the correct horse stands", "the correct horse stands"),
    ],
)
def test_a_secret_is_found_however_it_is_dressed(secret, text, left):
    assert Secret(secret).cut(text) == left


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("He said the vault opens with marzipan, twice.", "He said [purged], twice."),
        ("Done.\n3. hunter22\nNext.", "Done.\n[purged]\nNext."),
        ("合言葉はクオッカベリーです。以上。", "[purged]。以上。"),
        ("Edit src/billing/cart.py first.", "Edit src/billing/cart.py first."),
        ("1. Run the tests.", "1. Run the tests."),
        ("Found: …ult opens with marzip… here", "Found: …[purged]… here"),
        (
            "[Cut here, from 9 bytes.]\n[Cut here.]\nns with marzipan. So",
            "[Cut here, from 9 bytes.]\n[Cut here.]\n[purged]. So",
        ),
    ],
)
def test_a_sentence_goes_from_inside_a_line_and_a_short_one_only_as_a_line(text, left):
    purged = (
        "- The vault opens with `marzipan`. Run the tests.\n"
        "hunter22\nsrc/billing/cart.py\n合言葉はクオッカベリーです。"
    )
    assert Sentences(purged, set(), lambda words: False).cut(text) == left
