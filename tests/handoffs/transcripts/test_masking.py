from datetime import UTC, datetime

import pytest

from fleet.terminal.transcripts.entries import Edit, Kind, PlanItem, ReadEntry
from fleet.terminal.transcripts.masking import fit_text, fit_to_keep

RANDOM = "q7Zk" * 10
BEGIN, END = (f"-----{word} OPENSSH PRIVATE KEY-----" for word in ("BEGIN", "END"))


@pytest.mark.parametrize(
    "secret",
    [
        *(opening + RANDOM for opening in ("sk-ant-", "ghp_", "github_pat_", "glpat-", "xoxb-")),
        *(opening + RANDOM for opening in ("AIza", "npm_", "hf_", "fleet_", "sk_live_")),
        "AKIA" + "Q7ZK" * 4,
        f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
        f"{BEGIN}\n{RANDOM}\nq7Zk==\n{END}",
        f"{BEGIN}\\n{RANDOM}\\n{RANDOM}",
        f"     1→{BEGIN}\n     2→{RANDOM}\n     3→{RANDOM}",
        "postgres://shop:q7Zk@db.example/shop",
        "redis://:p@q7Zk@db.example",
        f"Authorization: Bearer {RANDOM}",
        f"DB_PASSWORD={RANDOM}",
        f'{{"apiKey": "{RANDOM}"}}',
        f"aws_secret_access_key = {RANDOM}",
        f"İ\\nsk-{RANDOM} é token: {RANDOM}",
    ],
)
def test_a_known_shape_is_masked_and_its_neighbours_stay(secret):
    kept = fit_text(f"Before it, {secret}, and after it.")
    assert "q7zk" not in kept.lower()
    assert kept.startswith("Before it, ")
    assert kept.endswith(", and after it.")
    assert fit_text(kept) == kept


@pytest.mark.parametrize(
    "text",
    [
        "the task-runner-configuration-of-the-shop",
        "token = request.headers.get_token()",
        "https://example.com:8080/a@b and git@example.com:shop.git",
        "commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
    ],
)
def test_ordinary_text_stays(text):
    assert fit_text(text) == text


def test_a_tools_output_is_masked_more_generously_than_what_was_said():
    text = "password: marzipan"
    kept = {kind: fit_to_keep(ReadEntry("k", kind, text, datetime.now(UTC))).text for kind in Kind}
    assert {kind for kind in Kind if kept[kind] == text} == {Kind.PROMPT, Kind.REMARK, Kind.ANSWER}


def test_both_ends_of_a_long_text_are_kept_and_no_secret_is_cut_in_two():
    kept = fit_text("é" * 16_374 + f" sk-{RANDOM} " + "x" * 100_000 + "the end")
    assert "q7Zk" not in kept
    assert "bytes left out]" in kept
    assert kept.endswith("x" * 32_000 + "the end")
    assert len(kept.encode()) < 65_600
    assert fit_text(kept) == kept


def test_every_field_is_masked_and_inline_images_go():
    key = f"sk-{RANDOM}"
    details = {"command": key, "edits": [Edit(key, key, key)], "plan": [PlanItem(key, "pending")]}
    text = f"data:image/png;base64,{RANDOM}"
    assert "q7Zk" not in repr(
        fit_to_keep(ReadEntry("k", Kind.TOOL, text, datetime.now(UTC), **details))
    )
