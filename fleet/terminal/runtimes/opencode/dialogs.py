"""OpenCode's dialogs. They show the chosen option only by colour, so we draw a pointer at it."""

import re

from fleet.terminal.menus import Menu, Option, read_menu
from fleet.terminal.screen import Row, Screen

PANEL = re.compile(r" +┃")
KEY_HINT = re.compile(r"(⇆|↑↓) (select|tab)|enter (con|sub)|esc (dis|cancel)")
PICKER_TITLE = re.compile(r"\S {3,}esc(/enter)?( {2,}|$)")
PHRASE = re.compile(r"[^\s┃]+(?: \S+)*")
BEGINS_HINTS = re.compile(r"ctrl\+|⇆|enter ")
BUTTON = re.compile(r"(❯ )?\[([^]]+)\]")
WARNING_SIGN = "△"


def read(screen: Screen) -> str:
    """The text of the dialog that is open, if one is."""
    bottom = max((y for y, line in enumerate(screen.lines) if line), default=-1)
    top = bottom + 1
    while top > 0 and PANEL.match(screen.lines[top - 1]):
        top -= 1
    panel = [inside(row) for row in screen.rows[top : bottom + 1]]
    if KEY_HINT.search(" ".join(row.text for row in panel)):
        return "\n".join(filter(None, lines_of(panel)))
    is_ours = all(line.startswith(" ") for line in screen.filled())
    if is_ours and any(map(PICKER_TITLE.search, screen.lines)):
        return "\n".join(screen.filled())
    return ""


def menu(dialog: str) -> Menu | None:
    question, _, last_line = dialog.rpartition("\n")
    buttons = BUTTON.findall(last_line)
    pointed = [index for index, (pointer, _) in enumerate(buttons) if pointer]
    if question.startswith(WARNING_SIGN) and pointed:
        options = [Option(label) for _, label in buttons]
        return Menu(question, options, pointed[0], keys=("Left", "Right"))
    return read_menu(question.splitlines(), pointer=r"❯(?= \d+\. )")


def inside(row: Row) -> Row:
    """From the bar to where the page shows again. A sidebar may stand beyond that."""
    start = row.text.index("┃") + 1
    page = row.styles[0].background
    beyond = (x for x in range(start, len(row.text)) if row.styles[x].background == page)
    is_tinted = start < len(row.text) and row.styles[start].background != page
    stop = next(beyond, None) if is_tinted else None
    return Row(row.text[start:stop], row.styles[start:stop])


def lines_of(panel: list[Row]) -> list[str]:
    lines = [row.text.rstrip() for row in panel]
    if not "".join(lines).lstrip().startswith(WARNING_SIGN):
        for y, line in enumerate(lines):
            if re.match(r"  \d+\. ", line) and is_highlighted(panel[y], 2):
                lines[y] = f"❯{line[1:]}"
        return lines
    for y in reversed(range(len(panel))):
        buttons = []
        for phrase in PHRASE.finditer(panel[y].text):
            if BEGINS_HINTS.match(phrase[0]):
                break
            pointer = "❯ " if is_highlighted(panel[y], phrase.start()) else ""
            buttons.append(f"{pointer}[{phrase[0]}]")
        if any("❯" in button for button in buttons):
            return [*(line.removeprefix("  ") for line in lines[:y]), "  ".join(buttons)]
    return lines


def is_highlighted(row: Row, x: int) -> bool:
    return row.styles[x].background != row.styles[0].background
