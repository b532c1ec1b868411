"""Why a screen reads as it does, found by taking parts of it away and reading it again.

So a runtime needs no code of its own for this, and what is said cannot drift from what it does.
"""

import re
from collections.abc import Iterator

from fleet.terminal import runtimes
from fleet.terminal.runtime import Runtime
from fleet.terminal.screen import ESCAPE, PaneState, Screen


def explain(runtime: Runtime, screen: Screen) -> list[str]:
    state = runtime.read(screen).state
    if state == PaneState.UNKNOWN:
        found = f"It has neither the composer nor a dialog of {runtime.label}."
        return [found, *near_misses(runtime, screen)]
    facts = []
    for part, without in (("the title", without_title), ("the cursor", without_cursor)):
        other = runtime.read(without(screen)).state
        if other == state:
            screen = without(screen)
        else:
            facts.append(f"Without {part} it would read {other}.")
    plain = runtime.read(Screen("\n".join(screen.lines), screen.title, screen.cursor)).state
    if plain != state:
        facts.append(f"Without colours it would read {plain}.")

    # Rows are emptied for as long as the state stays. Those that are left are enough for it.
    for y in range(len(screen.lines)):
        if screen.lines[y] and runtime.read(emptied(screen, y)).state == state:
            screen = emptied(screen, y)
    rows = []
    for y, line in enumerate(screen.lines):
        if line:
            other = runtime.read(emptied(screen, y)).state
            rows.append(f"Without row {y + 1} it would read {other}: {line.strip()}")
    return [*rows, *facts]


def near_misses(runtime: Runtime, screen: Screen) -> Iterator[str]:
    changed = without_cursor(screen)
    change = "but for where the cursor stands"
    filled = [y for y, line in enumerate(screen.lines) if line]
    state = runtime.read(changed).state
    while filled and state == PaneState.UNKNOWN:
        y = filled.pop()
        changed = emptied(changed, y)
        change = f"without what stands from row {y + 1} down"
        state = runtime.read(changed).state
    if state != PaneState.UNKNOWN:
        yield f"It would read {state} {change}."
    for other in map(runtimes.get, runtimes.CHOICES):
        state = other.read(screen).state
        if state != PaneState.UNKNOWN:
            yield f"As a screen of {other.label} it would read {state}."


def without_title(screen: Screen) -> Screen:
    return Screen(screen.capture, "", screen.cursor)


def without_cursor(screen: Screen) -> Screen:
    return Screen(screen.capture, screen.title)


def emptied(screen: Screen, y: int) -> Screen:
    """The row keeps its escapes, since a style carries over to the next."""
    rows = re.split(r"\r\n?|\n", screen.capture)
    rows[y] = "".join(escape[0] for escape in re.finditer(ESCAPE, rows[y]))
    return Screen("\n".join(rows), screen.title, screen.cursor)
