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
    plain = runtime.read(without_colours(screen)).state
    if plain != state:
        facts.append(f"Without colours it would read {plain}.")
    return [*deciding_rows(runtime, screen, state), *facts]


def deciding_rows(runtime: Runtime, screen: Screen, state: PaneState) -> Iterator[str]:
    """Rows are emptied for as long as the state stays. Those that are left are enough for it."""
    for y in range(len(screen.lines)):
        if screen.lines[y] and runtime.read(emptied(screen, y)).state == state:
            screen = emptied(screen, y)
    for y, line in enumerate(screen.lines):
        if line:
            other = runtime.read(emptied(screen, y)).state
            yield f"Without row {y + 1} it would read {other}: {line.strip()}"


def near_misses(runtime: Runtime, screen: Screen) -> Iterator[str]:
    for change, changed in changes_to(screen):
        state = runtime.read(changed).state
        if state != PaneState.UNKNOWN:
            yield f"It would read {state} {change}."
            break
    for name in runtimes.CHOICES:
        other = runtimes.get(name)
        state = other.read(screen).state
        if state != PaneState.UNKNOWN:
            yield f"As a screen of {other.label} it would read {state}."


def changes_to(screen: Screen) -> Iterator[tuple[str, Screen]]:
    yield "but for where the cursor stands", without_cursor(screen)
    for y in reversed(range(len(screen.lines))):
        if screen.lines[y]:
            screen = emptied(screen, y)
            yield f"without what stands from row {y + 1} down", without_cursor(screen)


def without_title(screen: Screen) -> Screen:
    return Screen(screen.capture, "", screen.cursor)


def without_cursor(screen: Screen) -> Screen:
    return Screen(screen.capture, screen.title)


def without_colours(screen: Screen) -> Screen:
    return Screen("\n".join(screen.lines), screen.title, screen.cursor)


def emptied(screen: Screen, y: int) -> Screen:
    """The row keeps its escapes, since a style carries over to the next."""
    rows = re.split(r"\r\n?|\n", screen.capture)
    rows[y] = "".join(escape[0] for escape in re.finditer(ESCAPE, rows[y]))
    return Screen("\n".join(rows), screen.title, screen.cursor)
