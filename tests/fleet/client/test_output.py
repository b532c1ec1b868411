"""What the command prints is for people, unless they ask for JSON."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from fleet.client import output
from fleet.client.output import Options


def stamp(**ago):
    return (datetime.now(UTC) - timedelta(**ago)).isoformat().replace("+00:00", "Z")


@pytest.mark.parametrize(
    ("minutes", "words"),
    [(0, "just now"), (3.5, "3 min ago"), (1500, "1 d ago"), (-150, "in 2 h")],
)
def test_a_time_is_relative(minutes, words):
    assert output.ago(stamp(minutes=minutes)) == words


def test_a_table_rounds_figures_and_leaves_peoples_text_alone(capsys):
    noon = "2026-03-01T12:00:00Z"
    row = {"context_percent": 41.73333, "created_at": stamp(hours=2), "typed": False, "text": noon}
    output.show_table(Options(json=False), [row], *row, empty="")
    assert capsys.readouterr().out.splitlines() == [
        "CONTEXT  CREATED  TYPED  TEXT",
        f"42%      2 h ago  no     {noon}",
    ]
    output.show_table(Options(json=True), [row], *row, empty="")
    assert json.loads(capsys.readouterr().out) == {"items": [row]}


def test_a_cell_can_neither_command_the_terminal_nor_turn_its_row_around():
    assert output.cell("a\x1b]0;x\x07\nb\u202ec") == "a b c"


def test_text_that_was_cut_says_so():
    assert output.shortened("one two three", 9) == "one two…"
    assert output.shortened("one\ntwo", 9) == "one two"
