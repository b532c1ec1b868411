"""The free-form documents imitate several models, and their headlines are model-labelled."""

import pytest

from fleet.terminal import secrets
from fleet.text.render import render
from handoffs.formats import checks, compose, structures
from handoffs.formats.document import headline, parse
from tests.support import SAMPLES
from tests.support.documents import snapshot

FACTS = "The limit in __init__.py is 2**10, not 2**20, for src/*.py and tests/*.py."
FREE_FORM = {
    "a summary below formalities": (
        "# Session Handoff — 2026-10-08\n\n**Date:** 2026-10-08\n**Branch:** `retry`\n\n"
        "## Files\n\n- `pay.py` was changed a lot\n\n## Summary\n\nRetries now back off.",
        "Retries now back off.",
    ),
    "a title that names the subject": (
        "# Handoff: Payment retries\n\nThe backoff works, but jitter is missing.",
        "Payment retries — The backoff works, but jitter is missing.",
    ),
    "a curt status": (
        "# Search rewrite handoff\n\n- Author: builder\n- Status: in progress\n\n"
        "## 🎯 Goal\n\nReplace LIKE with a real index.",
        "Search rewrite — Replace LIKE with a real index.",
    ),
    "a label in a quote": (
        "# Notes\n\nRead all of this before you start.\n\n> **TL;DR:** the import is twice as fast.",
        "the import is twice as fast.",
    ),
    "labels on adjacent lines": (
        "Date: Monday\nBranch: main\nStatus: tests pass, and the docs\nare left.",
        "tests pass, and the docs are left.",
    ),
    "only a list": (
        "## Done\n- [x] Parsed the feed.\n- [x] Stored the delays\n\n## Next\n- Draw the board",
        "Parsed the feed; Stored the delays",
    ),
    "small talk": (
        "Sure! Here's the handoff document:\n\n---\n\n**Current state**\n\nThe build is red on arm64.",
        "The build is red on arm64.",
    ),
    "a compaction's summary": (
        "This session is being continued from a previous conversation.\n\n"
        "1. Primary Request and Intent:\n   The user wants refunds in whole cents.\n\n"
        "2. Key Technical Concepts:\n   - Decimal",
        "The user wants refunds in whole cents.",
    ),
    "tags on one line": (
        "<state_snapshot>\n<overall_goal>Move the cart to Decimal.</overall_goal>\n</state_snapshot>",
        "Move the cart to Decimal.",
    ),
    "indented tags": (
        "<state_snapshot>\n    <overall_goal>\n        Move the cart to Decimal.\n"
        "    </overall_goal>\n\n    <key_knowledge>\n        - Use pytest\n    </key_knowledge>\n"
        "</state_snapshot>",
        "Move the cart to Decimal.",
    ),
    "a machine's transcript": (
        "# Restart Snapshot — builder\n\n=== USER ===\nMake the cart round to cents.\n\n"
        "=== ASSISTANT ===\nI will start with the tests.",
        "builder — Make the cart round to cents.",
    ),
    "code and a table first": (
        "```\n$ make\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\nThe linker runs out of memory.",
        "The linker runs out of memory.",
    ),
    "Japanese": (
        "# 引き継ぎメモ\n\n日付: 10月8日\n\n## 概要\n\n運賃表の取り込みは完了。",
        "運賃表の取り込みは完了。",
    ),
    "a summary in front matter": ("---\nsummary: Fares are in.\n---\nMore.", "Fares are in."),
    "only a title": ("# Ferry timetable\n", "Ferry timetable"),
    "a lesson": ("Never trust the cache.", "Never trust the cache."),
    "facts": (FACTS, FACTS),
    "a long paragraph": (
        "The cart rounds. " * 40,
        ("The cart rounds. " * 14).strip(),
    ),
}


def report(text):
    return checks.report(parse(text.encode()))


@pytest.mark.parametrize(("text", "expected"), FREE_FORM.values(), ids=FREE_FORM)
def test_a_free_form_handoff_gets_a_useful_headline(text, expected):
    assert headline(parse(text.encode())) == expected


def test_sections_in_tags_give_their_status():
    document = parse((SAMPLES / "freeform-xml-tag-sections.md").read_bytes())
    assert headline(document).startswith("The departure board shows live delays. The large")


def test_a_big_picture_keeps_its_facts_in_the_log_and_on_the_page():
    assert report(snapshot(big_picture=f"**Done.** {FACTS}"))["big_picture"] == f"Done. {FACTS}"
    assert render(f"**Done.** {FACTS}") == f"<p><strong>Done.</strong> {FACTS}</p>"


@pytest.mark.parametrize(
    "text",
    [
        "N/A values break the import.",
        "N/A, NULL and blanks now count as missing.",
        "`N/A`: the import reads it as zero.",
        "N/A-handling is done.",
        "Not applicable rates are skipped.",
        "None of the tests pass.",
        "None.py is gone.",
    ],
)
def test_a_sentence_that_begins_like_not_applicable_is_a_big_picture(text):
    found = report(snapshot(big_picture=text))
    assert found["valid"]
    assert 1 not in found["na_sections"]


@pytest.mark.parametrize(
    "text",
    [
        *("N/A", "n/a.", "**N/A** — solo work", "N/A: nothing", "(N/A)", "N/A (solo work)"),
        *("N/A, nothing shipped", "N/A because I only read", "N/A for this session", "- None"),
        *("Not applicable.", "None so far", "N/A\nI only read."),
    ],
)
def test_a_real_not_applicable_is_no_big_picture(text):
    assert report(snapshot(big_picture=text))["cause"] == "big-picture-empty"


@pytest.mark.parametrize(
    "secret",
    ["glpat-" + "a1" * 10, "Bearer " + "a1" * 10, "hf_" + "a" * 34, "DB_PASSWORD=" + "a1!" * 5],
)
def test_what_a_transcript_masks_is_warned_of_in_a_snapshot(secret):
    text = snapshot(s4=f"First.\nUse {secret} or {secret}")
    [warning] = report(text)["warnings"]
    assert secret in text.split("\n")[warning["line"] - 1]
    assert secret not in secrets.masked(text)


@pytest.mark.parametrize(
    "typed",
    ["## Details", "# 5. Questions", "### 5. Questions", "**5. Questions**", "Details\n---"],
)
def test_a_typed_heading_looks_as_typed_and_is_no_section(typed):
    fields = {1: "It rounds.", 4: f"Above.\n\n{typed}\n\n- Why?"}
    document = parse(compose.compose(structures.STANDARD, fields).encode(), expecting_form=True)
    assert compose.fields_of(document) == fields
    assert render(document.parts[4].prose) == render(fields[4])


def test_a_heading_that_an_earlier_version_escaped_comes_back_as_typed():
    stored = snapshot(s4="HERE").replace("HERE", "\\## Details")
    assert compose.fields_of(parse(stored.encode()))[4] == "## Details"
