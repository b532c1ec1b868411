import pytest

SPELLINGS = {
    "bullets": "## Must-read\n- `map.md` — the code.\n- `gotchas.md` — traps.",
    "two files in a bullet": "## Must-read\n- `map.md` and `gotchas.md`",
    "a sentence": "## Must-read\nStart with map.md, then read gotchas.md.",
    "a function first": "## Must-read\n1. map.md\n2. If you change `round_half()`, read `gotchas.md`.",
    "code first": "## Must-read\n- map.md\n- If you touch `src/billing/pay.py`, read `gotchas.md`.",
    "links": "## Must read:\n* [The map](./map.md#top)\n* [Traps][t]\n\n[t]: gotchas.md",
    "a table": "## Must-read\n| File | Why |\n|---|---|\n| `map.md` | a |\n| gotchas.md | b |",
    "tiers in a table": "| Tier | File |\n|---|---|\n| Must-read | map.md |\n| Must | gotchas.md |",
    "a bold label": "## Reading list\n**Must-read**\n- map.md\n- gotchas.md",
    "a label on the line": "Must-read: `map.md`, `gotchas.md`",
    "an underlined title": "MUST-READ\n---------\n+ map.md\n+ gotchas.md",
    "a wrapped bullet": "## 1. Must-read\n- First\n  `map.md`\n  - then `gotchas.md`",
    "hidden examples": "## Must-read\n- map.md\n- gotchas.md\n<!-- - a.md -->\n\n```\n- b.md\n```",
}


@pytest.fixture(autouse=True)
def documents(shop):
    shop.write("billing/map.md", "# Map")
    shop.write("billing/gotchas.md", "# Gotchas")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_reading_list_gives_the_same_files_however_it_is_written(shop, spelling):
    shop.index(f"# Billing\n\n{SPELLINGS[spelling]}\n")
    domain = shop.billing()
    found = [(entry["tier"], entry["path"]) for entry in domain["reading"]]
    assert found == [("Must-read", "map.md"), ("Must-read", "gotchas.md")]
    assert domain["lint"] == []


def test_a_condition_is_the_authors_whole_sentence(shop):
    sentence = "If you change `round_half()`, read `gotchas.md`."
    shop.index(f"## Good-to-read-if\n- {sentence}\n- `map.md` — if you are lost.\n")
    conditions = [entry["condition"] for entry in shop.billing()["reading"]]
    assert conditions == [sentence, "if you are lost."]


def test_only_a_document_that_is_nowhere_is_missing(shop):
    names = "map.md gotchas.md `README.md` [RFC](https://example.com/rfc.md) gone.md"
    shop.index("## Optional\n" + "".join(f"- {name}\n" for name in names.split()))
    messages = [each["message"] for each in shop.billing()["lint"]]
    assert messages == ["The reading list names gone.md, which does not exist."]


@pytest.mark.parametrize(
    ("section", "questions"),
    [
        ("- Cents or floats?\n  - cents\n  - floats\n- Why?", 2),
        ("Is the tax rounded twice?", 1),
        ("- None yet.", 0),
        ("No open questions.", 0),
    ],
)
def test_open_questions_are_counted_as_a_reader_would(shop, section, questions):
    shop.index(f"## Open questions\n{section}\n")
    assert len(shop.billing()["questions"]) == questions


def test_a_link_that_no_file_could_have_is_only_missing(shop):
    shop.index("## Must-read\n- [The map](map%00.md)\n- gotchas.md\n- `handoff.md`")
    assert "gotchas.md" in shop.billing()["targets"]
    assert "missing" in [each["rule"] for each in shop.read("lint")["items"]]
    assert "# Gotchas" in shop.read("brief", slug="billing", kind="pack")["text"]
