"""This app's rows in the log of changes."""

from fleet.changes.sources import Source
from handoffs import models

MOVES = "state stage reason dismissed"

SOURCES = [
    Source("handoff", models.Handoff, MOVES, state="state"),
    Source("transfer", models.Transfer, MOVES, state="state", agent="giver"),
    Source("transfer", models.Transfer, MOVES, state="state", agent="taker"),
    Source("ask", models.Ask, "state reason", state="state"),
    Source("snapshot", models.Snapshot, "state", state="state"),
    Source("turn", models.Turn, "ended_at answer", state="ending"),
    Source("commit", models.Commit),
    Source("transcript", models.Transcript, "offset", when_added=False),
    Source("question", models.Question, "is_open"),
    Source("note", models.Note, "given_at"),
    Source("setting", models.Autopilot, "changed_at paused"),
    Source("setting", models.Directive, "tag retired_at"),
    Source("setting", models.Gate, "on_host_at unlocked", agent="", when_added=False),
]
