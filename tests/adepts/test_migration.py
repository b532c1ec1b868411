import pytest

OLD_INDEX = """\
# Billing

Last updated: 2026-05-06

## Scope

Payments, e.g. cards and refunds, in `src/billing/`, except `src/billing/gen/`. It serves
`/api/pay` as `application/json`. See [how it began](2026-05-06-13-journal-genesis.md), and
[the traps](#gotchas).

## Key files

- `src/billing/pay.py:12` takes the money.
- `tests/billing/a.py`

## Gotchas

Rounding: `2026-05-06-13-journal-genesis.md` has the story.
"""
GENESIS = "journal/2026-05-06-13-genesis.md"


@pytest.fixture(autouse=True)
def old_layout(shop):
    shop.write("billing/CLAUDE.md", OLD_INDEX)
    shop.write("billing/2026-05-06-13-journal-genesis.md", "See [traps](CLAUDE.md#gotchas).\n")
    shop.write("tax/notes.md", b"Caf\xe9\r\n[Why](../billing/2026-05-06-13-journal-genesis.md)\r\n")


def test_the_scope_gives_the_summary_and_the_covers(fleet, shop):
    fleet("adepts", "migrate", "billing", "--apply")
    domain = shop.billing()
    assert domain["summary"] == (
        "Payments, e.g. cards and refunds, in src/billing/, except src/billing/gen/."
    )
    assert domain["covers"] == ["src/billing/", "tests/billing/a.py", ":!src/billing/gen/"]
    assert domain["lint"] == []


def test_links_follow_what_moved_and_other_bytes_stay(fleet, shop):
    fleet("adepts", "migrate", "billing", "--apply")
    assert f"[how it began]({GENESIS})" in shop.text("billing/CLAUDE.md")
    assert "[the traps](gotchas.md#gotchas)" in shop.text("billing/CLAUDE.md")
    assert f"`{GENESIS}` has the story" in shop.text("billing/gotchas.md")
    assert shop.text(f"billing/{GENESIS}") == "See [traps](../gotchas.md#gotchas).\n"
    neighbour = (shop.root / "adepts/tax/notes.md").read_bytes()
    assert neighbour == b"Caf\xe9\r\n[Why](../billing/%s)\r\n" % GENESIS.encode()


def test_the_preview_is_all_that_happens_even_in_a_later_hour(fleet, shop, monkeypatch):
    before = shop.files()
    plan = fleet("adepts", "migrate", "billing", "--json")
    assert shop.files() == before

    monkeypatch.setattr("adepts.workpad.writing.this_hour", lambda: "2099-01-01-00")
    fleet("adepts", "migrate", "billing", "--apply", "--version", plan["version"])

    changed = {path for path, content in shop.files().items() if before.get(path) != content}
    folder = shop.root / "adepts/billing"
    shown = {folder / name for name in (*plan["files"], *plan["moves"].values())}
    assert changed == shown | {shop.root / link["path"] for link in plan["links"]}
    assert {name: (folder / name).read_text() for name in plan["files"]} == plan["files"]


def test_a_preview_that_is_out_of_date_does_nothing(fleet, shop):
    version = fleet("adepts", "migrate", "billing", "--json")["version"]
    shop.write("billing/CLAUDE.md", f"{OLD_INDEX}\nOne more trap.\n")
    before = shop.files()
    refusal = fleet("adepts", "migrate", "billing", "--apply", "--version", version, code=1)
    assert "preview-outdated" in refusal
    assert shop.files() == before


def test_a_file_saved_on_windows_migrates_like_a_clean_one(fleet, shop):
    clean = fleet("adepts", "migrate", "billing", "--json")
    shop.write("billing/CLAUDE.md", "\ufeff" + OLD_INDEX.replace("\n", "\r\n"))
    assert fleet("adepts", "migrate", "billing", "--version", clean["version"], "--json") == clean
