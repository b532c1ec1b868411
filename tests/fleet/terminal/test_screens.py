import csv
import re

import pytest

from fleet.errors import Problem
from fleet.terminal import lineage, runtimes
from fleet.terminal.html import to_html
from fleet.terminal.pasting import pasteable
from fleet.terminal.screen import Cursor, PaneState, Reading, Screen
from tests.support import LAB

SCREENS = LAB / "screens"
with (SCREENS / "index.tsv").open() as index:
    ROWS = list(csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE))
STATES = {
    "ready": ["idle-empty", "trap", "compacted", "cleared", "api-error"],
    "busy": ["busy", "busy-queued", "api-retry", "compacting"],
    "draft": ["idle-draft", "slash-menu"],
    "dialog": ["dialog"],
    "other-view": ["other-view"],
    "exited": ["exited"],
    "unknown": ["quitting", "unreadable"],
}
STATE_OF = {label: state for state, labels in STATES.items() for label in labels}
labelled = pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])


def capture(row):
    return (SCREENS / row["file"]).with_suffix(".ansi")


@labelled
def test_a_labelled_screen_reads_as_labelled(row, fleet):
    cursor = f"{row['cursor_x']},{row['cursor_y']},{row['cursor_flag']}"
    facts = [
        "--title",
        row["pane_title"],
        "--command",
        row["pane_current_command"],
        "--cursor",
        cursor,
    ]
    found = fleet("screen", capture(row), "--runtime", row["runtime"], *facts, "--json")
    assert found == {
        "state": STATE_OF[row["state"]],
        "composer": row["composer"].replace("\\n", "\n"),
    }


@labelled
def test_a_screen_is_never_ready_for_another_runtime_or_with_output_below_it(row):
    text = capture(row).read_text()
    for name in set(runtimes.CHOICES) - {row["runtime"]}:
        assert runtimes.get(name).read(Screen(text)).state != "ready"
    assert runtimes.get(row["runtime"]).read(Screen(f"{text}\n❯ \n")).state != "ready"


@pytest.mark.parametrize(
    ("typed", "menu", "astray"),
    [
        ("/compress", [], True),
        ("/compress", ["clear      Clear the screen", "compress   Compresses"], True),
        ("/compress", ["compress   Compresses"], False),
        ("/compact", ["compress   Compresses", "fleet-compact   Write"], False),
        ("/fleet-compact-extended", ["fleet-compact-extend   Write", "ed"], False),
        ("/fleet-compact now", [], False),
    ],
)
def test_a_gemini_command_is_safe_to_enter_only_when_its_menu_agrees(typed, menu, astray):
    rows = [f"\x1b[48;5;240m > {typed}\x1b[49m", *(f" {row}" for row in menu)]
    screen = Screen("\n".join(["─" * 40, *rows, " workspace (/directory)   branch"]))
    reading = runtimes.get("gemini").read(screen)
    assert (reading.composer, reading.menu_astray) == (typed, astray)


def test_gemini_is_busy_with_a_queued_prompt_though_nothing_spins():
    text = (SCREENS / "gemini/busy-queued-message-w80.ansi").read_text()
    still = re.sub("[\u2800-\u28ff]", " ", text)
    assert runtimes.get("gemini").read(Screen(still, "◇  Ready")).state == "busy"


def test_geminis_title_alone_does_not_keep_it_busy():
    def state(text):
        return runtimes.get("gemini").read(Screen(text, "✦  Working…")).state

    streaming = (SCREENS / "gemini/busy-streaming-w80.ansi").read_text()
    assert state(re.sub("[\u2800-\u28ff]", " ", streaming)) == "busy"
    assert state((SCREENS / "gemini/idle-empty-after-turn-w80.ansi").read_text()) == "ready"


def test_timers_and_spinners_do_not_make_another_screen():
    def dialog(text):
        return Reading(PaneState.DIALOG, dialog=text).fingerprint

    assert dialog("⠋ Working (3s · esc)\nrm a?") == dialog("⠙ Working (1m 4s · esc)\nrm a?")
    assert dialog("sleep 3s?") != dialog("sleep 9s?")


def test_an_old_compacted_line_is_no_evidence_of_a_new_compaction():
    claude, old = runtimes.get("claude"), ("  ⎿  Compacted (ctrl+o)", "❯ more", "● Done.")

    def outcome(*after):
        before = Reading(PaneState.DRAFT, transcript=old)
        return claude.outcome("compact", before, Reading(PaneState.READY, transcript=after))

    assert outcome(*old, "❯ /compact") is None
    assert outcome(*old[1:], "❯ /compact", old[0]) == (True, "Compacted (ctrl+o)")
    assert outcome(*old, "  ⎿  Not enough messages to compact.")[0] is False


@pytest.mark.parametrize(
    ("runtime", "composer", "ours"),
    [
        ("claude", "[Pasted text #3 +4 lines]", True),
        ("claude", "[Pasted text #3 +5 lines]", False),
        ("claude", "x[Pasted text #3 +4 lines]", False),
        ("codex", "[Pasted Content 9 chars]", True),
        ("codex", "[Pasted Content 10 chars]", False),
        ("gemini", "[Pasted Text: 5 lines]", True),
        ("gemini", "b c d e", False),
    ],
)
def test_a_placeholder_is_our_text_only_at_the_right_size(runtime, composer, ours):
    assert runtimes.get(runtime).shows(Reading(PaneState.DRAFT, composer), "a\nb\nc\nd\ne") is ours


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (" \n", "text-empty"),
        ("end the paste \x1b[201~ early", "control-character"),
        ("a\rb", "control-character"),
        ("\x9b201~", "control-character"),
        ("/compact", "needs-force"),
        ("  /Compac", "needs-force"),
        ("!rm -rf .", "needs-force"),
        ("exit", "needs-force"),
        ("ends in \\", "text-unsafe"),
        ("see @cart", "text-unsafe"),
        ("a\tb", "text-unsafe"),
    ],
)
def test_a_text_that_would_not_arrive_as_it_is_is_refused_by_name(text, code):
    with pytest.raises(Problem) as refusal:
        pasteable(text, runtimes.get("claude"), force=False)
    assert refusal.value.code == code


def test_a_text_from_a_windows_file_is_the_same_text():
    assert pasteable("\ufeffone\r\ntwo\r\n", runtimes.get("codex"), force=False) == "one\ntwo"


def test_a_screen_is_shown_in_colour_and_stays_text():
    assert to_html("\x1b[38;5;211m<b>\n&\x1b[0m x") == (
        '<span class="f211">&lt;b&gt;</span>\n<span class="f211">&amp;</span> x'
    )


def test_a_cursor_outside_the_composer_is_not_ready():
    text = (SCREENS / "claude/idle-empty-fresh-w80.ansi").read_text()
    assert runtimes.get("claude").read(Screen(text, cursor=Cursor(0, 3, True))).state == "unknown"


def test_both_ways_of_finding_ancestors_agree():
    assert [key for key, _ in lineage.ancestors()] == [key for key, _ in lineage.from_psutil()]


def test_codex_has_cleared_a_conversation_that_was_shorter_than_its_logo():
    banner = ("  >_ OpenAI Codex (v0.177.3)", "     /shop")
    before = (*banner, "› hello", "• Done.")
    codex = runtimes.get("codex")
    assert codex.began_afresh(before, (*banner, *["     ⣿⣿⣿"] * 12))
    assert not codex.began_afresh(before, before)
