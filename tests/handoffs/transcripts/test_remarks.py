"""A remark is kept, shown and purged as a person's words, and is still no prompt."""

import html
from datetime import timedelta

import pytest
from django.apps import apps

from fleet import clock
from handoffs.board import episodes
from handoffs.briefing import recall
from handoffs.models import Entry, Transcript, Word
from handoffs.snapshots import search
from handoffs.transcripts import erasing
from tests.support.rescues import Talker

pytestmark = pytest.mark.both_stacks(nightly=True)
SECRET = 'The "door" code is quokkaberry.'
KEY = "sk-ant-" + "q7Zk" * 10
MEGABYTE = 1024 * 1024


@pytest.fixture
def shop(db, tmp_path):
    talker = Talker(tmp_path)
    talker.ask("Fix the door.")
    return talker


def tables_with(word):
    return [model for model in apps.get_models() if word in str(list(model.objects.values()))]


def purge(operator, entry):
    operator.call(f"/transcripts/{entry.pk}/purge", {"reason": "a secret"})


def test_a_remark_is_masked_found_shown_and_outlasts_its_result(shop, operator):
    shop.file.refusal(f"curl -H 'x: {KEY}' <b>", f"Use <i>wombat</i>, not {KEY}.")
    shop.read()
    assert tables_with("q7Zk") == []
    erasing.expire_results(clock.now() + timedelta(days=1))

    (found,) = operator.read("/transcripts", q="wombat")["items"]
    assert (found["kind"], found["occasion"], found["by_person"]) == ("remark", "refusal", True)
    page = operator.get(f"/sessions/{found['session']}/").text
    shown = page.partition("is-remark by-person")[2]
    assert "Refused" in shown
    assert html.escape(found["about"]) in shown
    assert "<i>" not in shown
    assert "said this in refusing “Bash curl" in recall.read_entry(shop.agent, found["id"]).text


def test_words_that_have_no_hook_do_not_make_hooks_look_silent(shop):
    shop.file.refusal("git push", "Rebase first.")
    queued = {"type": "queued_command", "prompt": "And lint.", "origin": {"kind": "human"}}
    shop.file.line("attachment", attachment=queued)
    shop.read()
    prompt, *later = Entry.objects.filter(by_person=True)
    for entry in (prompt, *later):
        entry.at += timedelta(hours=1)

    episodes.note_unheard_prompt(shop.agent, later)
    assert (len(later), shop.agent.binding.unheard_at) == (2, None)
    episodes.note_unheard_prompt(shop.agent, [prompt])
    assert shop.agent.binding.unheard_at == prompt.at


def test_a_message_that_was_taken_back_is_not_carried_though_its_hook_came(shop):
    shop.hook("prompt", prompt="Delete the wombats.")
    for operation in ("enqueue", "popAll"):
        shop.file.line("queue-operation", operation=operation, content="Delete the wombats.")
    assert "wombats" not in shop.lose_context()


def refusal(file):
    file.refusal("ls", SECRET)


def answer(file):
    outcome = {"answers": {"Which code?": SECRET}}
    file.tool("AskUserQuestion", {}, SECRET.replace('"', '\\"'), toolUseResult=outcome)


def goal(file):
    file.user(f"<command-name>/goal</command-name><command-args>{SECRET}</command-args>")


def plan(file):
    file.tool(
        "ExitPlanMode", {"plan": SECRET}, f"Approved:\n{SECRET}", toolUseResult={"plan": SECRET}
    )


@pytest.mark.parametrize(
    ("say", "kind"),
    [
        *((say, "remark") for say in (refusal, answer, goal, plan)),
        *[(refusal, "result"), (answer, "result"), (goal, "notice")],
    ],
)
def test_purging_a_remark_or_what_it_was_read_from_leaves_neither(shop, operator, say, kind):
    say(shop.file)
    shop.file.refusal("pwd", "Mind the step.")
    assert "quokkaberry" in shop.lose_context()
    shop.read()

    purge(operator, Entry.objects.filter(kind=kind, text__contains="quokkaberry").first())
    Transcript.objects.update(offset=0, seal="", memory={})
    shop.read()
    assert tables_with("quokkaberry") == []
    assert "Mind the step." in shop.lose_context()


@pytest.mark.parametrize("say", [refusal, goal])
def test_what_an_earlier_release_purged_does_not_come_back_as_a_remark(shop, operator, say):
    say(shop.file)
    shop.read()
    search.remove_entries([Entry.objects.get(kind="remark").pk])
    Entry.objects.filter(kind="remark").delete()  # that release read none
    purge(operator, Entry.objects.get(text__contains="quokkaberry"))
    Transcript.objects.update(offset=0, seal="", memory={})
    shop.read()
    assert not Entry.objects.filter(text__contains="quokkaberry").exists()


def test_purging_a_call_takes_it_from_the_remark_on_it(shop, operator):
    shop.file.refusal("open --code quokkaberry", "Not that door.")
    shop.read()
    purge(operator, Entry.objects.get(kind="tool"))
    assert tables_with("quokkaberry") == []
    assert Entry.objects.get(kind="remark").text == "Not that door."


def test_a_long_prompt_is_whole_from_its_hook_on_and_recall_gives_all_of_it(shop):
    prompt = " ".join(f"line {number}" for number in range(30_000))
    shop.hook("prompt", prompt=prompt)
    assert Word.objects.last().text == prompt
    shop.file.prompt(prompt)
    shop.read()
    recalled = recall.read_entry(shop.agent, Word.objects.last().entry_id)
    assert prompt in recalled.text
    assert "too long" not in recalled.text


def test_past_a_megabyte_both_ends_are_kept_and_recall_says_so(shop):
    prompt = "Begin. " + "word " * (MEGABYTE // 4) + "End."
    shop.hook("prompt", prompt=prompt[: MEGABYTE + 1])  # as far as a hook reports it
    shop.file.prompt(prompt)
    shop.read()
    _, word = Word.objects.all()
    text = recall.read_entry(shop.agent, word.entry_id).text
    assert "It was too long to keep whole" in text
    assert f"[{len(prompt) - MEGABYTE:,} bytes left out]" in text
    assert (word.entry.text[:6], word.entry.text[-4:]) == ("Begin.", "End.")
