"""A captured pane as HTML. Colours are classes, as the content security policy bars styles."""

from html import escape
from itertools import groupby

from fleet.terminal.screen import Screen, Style


def palette_index(code: str) -> int:
    """The nearest of the 256 terminal colours."""
    first, *rest = (int(number or 0) for number in code.replace(":", ";").split(";"))
    if len(rest) > 3:
        red, green, blue = (round(min(value, 255) / 51) for value in rest[-3:])
        return 16 + 36 * red + 6 * green + blue
    return rest[-1] % 256 if rest else first % 10 + (8 if first >= 90 else 0)


def classes(style: Style) -> str:
    names = [name for name in ("bold", "dim", "inverse") if getattr(style, name)]
    if style.colour:
        names.append(f"f{palette_index(style.colour)}")
    if style.background:
        names.append(f"b{palette_index(style.background)}")
    return " ".join(names)


def to_html(capture: str) -> str:
    lines: list[str] = []
    for row in Screen(capture).rows:
        runs = groupby(zip(row.text, row.styles, strict=True), key=lambda cell: cell[1])
        spans = ((classes(style), escape("".join(c for c, _ in run))) for style, run in runs)
        line = "".join(f'<span class="{c}">{text}</span>' if c else text for c, text in spans)
        if row.text.strip() or (lines and lines[-1]):  # runs of blank rows fold to one
            lines.append(line if row.text.strip() else "")
    return "\n".join(lines).rstrip()


def palette_css() -> str:
    base = "1b1f24 f47067 57ab5a c69026 539bf5 b083f0 39c5cf b1bac4 "
    base += "8b949e ff938a 6bc46d daaa3f 6cb6ff dcbdfb 56d4dd f0f6fc"
    steps = [f"{value:02x}" for value in (0, 95, 135, 175, 215, 255)]
    colours = base.split() + [r + g + b for r in steps for g in steps for b in steps]
    colours += [f"{8 + 10 * grey:02x}" * 3 for grey in range(24)]
    return "".join(f".f{n}{{color:#{c}}}.b{n}{{background:#{c}}}" for n, c in enumerate(colours))
