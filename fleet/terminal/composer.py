"""Reading a composer that is drawn between two rules, and the transcript above it."""

import re

from fleet.terminal.screen import PaneState, Reading, Screen, unwrap, width_of

MARGIN = 2  # the prompt sign, and a space
SHORTEST_RULE = 20


def between_rules(screen: Screen, prompts: str) -> tuple[int, int] | None:
    """The last two rules, if a composer stands between them and only a footer below."""
    if len(screen.rules) < 2:
        return None
    top, bottom = screen.rules[-2:]
    first, *rest = screen.lines[top + 1 : bottom] or [""]
    footer = screen.lines[bottom + 1 :]
    has_prompt = scrolled(screen, top) or first.startswith(tuple(prompts))
    is_indented = all(line.startswith(" ") for line in rest + footer if line)
    has_cursor = screen.cursor is None or top < screen.cursor.y < bottom
    if has_prompt and is_indented and has_cursor:
        return top, bottom
    return None


def side_with_composer(screen: Screen, prompts: str) -> Screen:
    """Of a screen with a sidebar, the side that has the keys. Any other screen stays whole."""
    is_split = "│" in "".join(screen.filled()[-1:])
    if not is_split or between_rules(screen, prompts):
        return screen
    for line in reversed(screen.lines):
        rule = max(line.split("│"), key=lambda part: part.count("─"))
        if "│" in line and len(rule) >= SHORTEST_RULE and not rule.strip("─"):
            start = width_of(line.partition(rule)[0])
            side = screen.columns(start, start + len(rule))
            has_cursor = side.cursor is None or 0 <= side.cursor.x < len(rule)
            return side if has_cursor and between_rules(side, prompts) else screen
    return screen


def scrolled(screen: Screen, rule: int) -> bool:
    """Whether the rule above a composer says that its first rows are out of sight."""
    return bool(re.match(r"─+ ↑ \d+ more", screen.lines[rule]))


def read_composer(screen: Screen, top: int, bottom: int, right_margin: int = MARGIN) -> Reading:
    """The reading of an idle screen whose composer lies between two rules."""
    rows = screen.rows[top + 1 : bottom]
    lines = [row.text[MARGIN:].rstrip() for row in rows]
    has_scroll_mark = len(rows) > 1 and lines[0].endswith(" ↑")
    if has_scroll_mark:
        lines[0] = lines[0].removesuffix("↑").rstrip()

    styles = [
        style
        for row in rows
        for character, style in zip(row.text[MARGIN:], row.styles[MARGIN:], strict=True)
        if not character.isspace()
    ]
    # A suggestion or placeholder is dim, apart from a first letter under the drawn cursor.
    if len(styles) > 1 and styles[0].inverse:
        is_suggestion = all(style.dim or style.grey for style in styles[1:])  # in light themes
    else:
        is_suggestion = bool(styles) and all(style.dim for style in styles)
    width = len(screen.lines[bottom]) - MARGIN - right_margin
    composer = "" if is_suggestion else unwrap(lines, width)
    if rows[0].text.startswith("!"):
        composer = "!" + composer
    holds_only_spaces = not styles and screen.cursor is not None and screen.cursor.x > MARGIN
    return Reading(
        PaneState.DRAFT if composer or holds_only_spaces else PaneState.READY,
        composer,
        transcript=tuple(screen.filled(0, top)),
        clipped=has_scroll_mark or scrolled(screen, top),
    )


def new_line(pattern: str, before: tuple[str, ...], after: tuple[str, ...]) -> str:
    """A matching line that was not there before. Old ones stay on screen, but only move up."""
    old = [height for height, line in enumerate(reversed(before)) if re.search(pattern, line)]
    new = [height for height, line in enumerate(reversed(after)) if re.search(pattern, line)]
    if new and (len(new) > len(old) or new[0] < old[0]):
        return after[-1 - new[0]].strip(" ⎿■•✦\xa0")
    return ""
