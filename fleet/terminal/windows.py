"""Where a pane stands among its server's sessions and windows, and making that place again."""

import re
from contextlib import suppress
from typing import NamedTuple

from fleet.terminal import seats
from fleet.terminal.seats import Seat
from fleet.terminal.tmux import PLACEHOLDER, Tmux, TmuxError, literal, quote

MADE_FOR = (
    "@fleet-place"  # on a pane of ours: the `key` of the window that it stands for, and whose
)
FIELDS = (
    *("pid", "session_id", "session_name", "window_id", "window_index", "window_name"),
    *("automatic-rename", "pane_id", "pane_index", "pane_pid", "pane_dead", "pane_current_path"),
    MADE_FOR,
)
Row = dict[str, str]


class Place(NamedTuple):
    session: str
    window: str  # its number
    pane: str  # its number in that window
    name: str  # the window's, if a person gave it one
    key: str  # the same for all panes of one window of one server

    @classmethod
    def of(cls, row: Row) -> "Place":
        name = "" if row["automatic-rename"] == "1" else row["window_name"]
        key = row["pid"] + row["window_id"]
        return cls(row["session_name"], row["window_index"], row["pane_index"], name, key)

    def is_like(self, other: "Place") -> bool:
        """As a plugin that restores tmux makes it again"""
        return (self.session, self.window, self.pane) == (other.session, other.window, other.pane)


def rows_of(tmux: Tmux) -> list[Row]:
    return tmux.listing("list-panes -a", FIELDS) if tmux.sessions else []


def places(tmux: Tmux) -> dict[str, Place]:
    """By pane. A window that is linked into several sessions counts for the first."""
    return {row["pane_id"]: Place.of(row) for row in reversed(rows_of(tmux))}


def reopen(tmux: Tmux, place: Place, whose: str, folder: str) -> tuple[Seat, list[str]]:
    """A pane in that place, in which nothing runs, and the idle shell that it holds, if any."""
    mark = f"{place.key} {whose}"
    session = [row for row in rows_of(tmux) if row["session_name"] == place.session]
    for row in session:
        if row[MADE_FOR] == mark and row["pane_dead"] == "1":  # of a start that failed
            return Seat(tmux, row["pane_id"]), []
        is_restored = place.is_like(Place.of(row)) and row["pane_current_path"] == folder
        if is_restored and (shell := seats.idle_shell(int(row["pane_pid"]))):
            return Seat(tmux, row["pane_id"]), shell

    seat = Seat(tmux, new_pane(tmux, place, session, folder))
    tmux.run(
        f"set -p {seat.target} {MADE_FOR} {quote(mark)} ; set -p {seat.target} remain-on-exit on"
    )
    return seat, []


def new_pane(tmux: Tmux, place: Place, session: list[Row], folder: str) -> str:
    def make(command: str) -> str:
        rest = f"-d -P -F '#{{pane_id}}' -c {quote(literal(folder))} {quote(PLACEHOLDER)}"
        return str(re.findall(r"%\d+", tmux.run(f"{command} {rest}", start=not session))[0])

    for row in session:
        if place.key in (Place.of(row).key, row[MADE_FOR].partition(" ")[0]):
            with suppress(TmuxError):  # if there is no room, it gets a window
                pane = make(f"split-window -t {quote(row['pane_id'])}")
                tmux.source(f"select-layout -t {quote(pane)} tiled")
                return pane

    name = f"-n {quote(literal(place.name))}" if place.name else ""
    if session:
        is_taken = any(row["window_index"] == place.window for row in session)
        target = f"{session[0]['session_id']}:{'' if is_taken else place.window}"
        return make(f"new-window -t {quote(target)} {name}")
    pane = make(f"new-session -s {quote(literal(place.session))} -x 120 -y 40 {name}")
    target = f"{Seat(tmux, pane).value_of('session_id')}:{place.window}"
    tmux.source(f"move-window -s {quote(pane)} -t {quote(target)}")  # it may be there already
    return pane
