"""Reading a composer that is drawn between two rules, and the transcript above it."""

import re

from fleet.terminal.screen import PaneState, Reading, Row, Screen, Style, unwrap

MARGIN = 2  # the prompt sign, and a space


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

    styles = letter_styles(rows)
    width = len(screen.lines[bottom]) - MARGIN - right_margin
    composer = "" if is_suggestion(styles) else unwrap(lines, width)
    if rows[0].text.startswith("!"):
        composer = "!" + composer
    holds_only_spaces = not styles and screen.cursor is not None and screen.cursor.x > MARGIN
    return Reading(
        PaneState.DRAFT if composer or holds_only_spaces else PaneState.READY,
        composer,
        transcript=tuple(screen.filled(0, top)),
        clipped=has_scroll_mark or scrolled(screen, top),
    )


def letter_styles(rows: list[Row]) -> list[Style]:
    return [
        style
        for row in rows
        for character, style in zip(row.text[MARGIN:], row.styles[MARGIN:], strict=True)
        if not character.isspace()
    ]


def is_suggestion(styles: list[Style]) -> bool:
    """A suggestion or placeholder is dim, apart from a first letter under the drawn cursor."""
    starts_under_cursor = len(styles) > 1 and styles[0].inverse
    if starts_under_cursor:
        return all(style.dim or style.grey for style in styles[1:])  # light themes use grey
    return bool(styles) and all(style.dim for style in styles)


def new_line(pattern: str, before: tuple[str, ...], after: tuple[str, ...]) -> str:
    """A matching line that was not there before. Old ones stay on screen, but only move up."""
    old = heights(pattern, before)
    new = heights(pattern, after)
    if not new:
        return ""
    if len(new) > len(old) or new[0] < old[0]:
        return after[-1 - new[0]].strip(" ⎿■•✦\xa0")
    return ""


def heights(pattern: str, lines: tuple[str, ...]) -> list[int]:
    """How far above the last line each matching line is, lowest first."""
    return [height for height, line in enumerate(reversed(lines)) if re.search(pattern, line)]
