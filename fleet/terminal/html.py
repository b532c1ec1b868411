"""A captured pane as HTML. Colours are classes, as the content security policy bars styles."""

from html import escape
from itertools import groupby, product

from fleet.terminal.screen import Screen

BASE_COLOURS = (
    "1b1f24 f47067 57ab5a c69026 539bf5 b083f0 39c5cf b1bac4 "
    "8b949e ff938a 6bc46d daaa3f 6cb6ff dcbdfb 56d4dd f0f6fc"
)
CUBE_STEPS = ("00", "5f", "87", "af", "d7", "ff")


def palette_index(code: str) -> int:
    """The nearest of the 256 terminal colours."""
    first, *rest = (int(number or 0) for number in code.replace(":", ";").split(";"))
    if len(rest) > 3:
        red, green, blue = (round(min(value, 255) / 51) for value in rest[-3:])
        return 16 + 36 * red + 6 * green + blue
    if rest:
        return rest[-1] % 256
    is_bright = first >= 90
    return first % 10 + 8 if is_bright else first % 10


def to_html(capture: str) -> str:
    lines: list[str] = []
    for row in Screen(capture).rows:
        if not row.text.strip():
            if lines and lines[-1]:  # a run of blank rows folds to one
                lines.append("")
            continue
        html = ""
        cells = zip(row.text, row.styles, strict=True)
        for style, run in groupby(cells, key=lambda cell: cell[1]):
            text = escape("".join(character for character, _ in run))
            classes = [name for name in ("bold", "dim", "inverse") if getattr(style, name)]
            colours = {"f": style.colour, "b": style.background}
            classes += [f"{layer}{palette_index(code)}" for layer, code in colours.items() if code]
            html += f'<span class="{" ".join(classes)}">{text}</span>' if classes else text
        lines.append(html)
    return "\n".join(lines).rstrip()


def palette_css() -> str:
    cube = ["".join(steps) for steps in product(CUBE_STEPS, repeat=3)]
    greys = [f"{8 + 10 * step:02x}" * 3 for step in range(24)]
    return "".join(
        f".f{index}{{color:#{colour}}}.b{index}{{background:#{colour}}}"
        for index, colour in enumerate([*BASE_COLOURS.split(), *cube, *greys])
    )
