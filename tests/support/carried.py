"""Entries and words for the composer, which needs no database."""

from datetime import UTC, datetime, timedelta
from itertools import count

from fleet.terminal.transcripts.entries import Edit, Kind, ReadEntry
from handoffs.carried.trail import Trail
from handoffs.carried.words import Said

AT = datetime(2026, 3, 1, 9, tzinfo=UTC)
FOLDER = "/home/user/shop"
ids = map(str, count())


def entry(kind, text="", **fields):
    return ReadEntry(next(ids), kind, text, AT, **fields)


def prompt(text):
    return [entry(Kind.PROMPT, text, by_person=True)]


def answer(text):
    return [entry(Kind.ANSWER, text)]


def call(text, result="", failed=False, **fields):
    id = next(ids)
    return [
        entry(Kind.TOOL, text, call_id=id, **fields),
        entry(Kind.RESULT, result, call_id=id, failed=failed),
    ]


def run(command, result="", failed=False):
    return call(f"Bash {command}", result, failed, command=command)


def read(path, result=""):
    return call(f"Read\nfile_path: {FOLDER}/{path}", result)


def edit(path, failed=False):
    return call("Edit", failed=failed, edits=[Edit(f"{FOLDER}/{path}")])


def trail_of(*steps):
    trail = Trail(FOLDER)
    for step in steps:
        for each in step:
            trail.take_in(each)
    return trail


def numbered(*texts):
    """Each is a text, or a text and more of its fields."""
    pairs = [(text, {}) if isinstance(text, str) else text for text in texts]
    return [
        Said(text, AT + timedelta(minutes=number), number, entry=100 + number, **fields)
        for number, (text, fields) in enumerate(pairs, 1)
    ]


def latest_plan(plans):
    """The texts and the states of the list, after each of these in turn."""
    trail = Trail("")
    for plan in plans:
        trail.note_plan(plan)
    return [(item.text, item.status) for item in trail.plan.values()]
