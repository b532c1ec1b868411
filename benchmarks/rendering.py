"""Each awkward shape of Markdown, beside a real snapshot of the same size and a tenth of itself."""

import re
from contextlib import suppress
from functools import partial

from benchmarks import compare, timed
from fleet.errors import Problem
from fleet.text.render import render
from handoffs.formats import checks, claims, document
from tests.support import SAMPLES
from tests.support.documents import snapshot

SIZES = (190_000, 1_000_000)  # the first is too small for any shape to be refused for its lines
SHAPES = {
    "a list of short items": "- an `item`\n",
    "a list of single letters": "- a\n",
    "a list just sparse enough to be rendered": "- twenty letters long\n",
    "lists nested on one line": "- " * 30 + "a\n\n",
    "short rows under a wide header": "|a" * 1500 + "|\n" + "|-" * 1500 + "|\n" + "|a|\n" * 1500,
    "a long reference, often used": f"[a]: https://e.example/{'x' * 4000}\n\n{'[a] ' * 250}\n\n",
    "brackets that never close": "[" * 500 + "a " * 3500 + "\n\n",
    "headings": "# a\n",
}
# Repeated, each of these could make a careless parser quadratic.
AWKWARD = ["[", "`", "*a ", "<!--", "## 1. Big picture\n", " ", "a-", "\n", "**1.** a\n", "a/"]


def filled_with(piece, size):
    return piece * (size // len(piece))


def measure(size):
    real = filled_with((SAMPLES / "extended-clean.md").read_text(), size)
    baseline = timed(partial(render, real), 3)
    for name, piece in SHAPES.items():
        text = filled_with(piece, size)
        compare(f"{size // 1000} KB of {name}", timed(partial(render, text)), baseline, "under 10")
        print(f"  its page is {len(render(text)) / len(text):.1f} times its size")


def read(text):
    """All that the service does with a document's text."""
    re.purge()  # or only the small document, which is read thrice, finds its patterns compiled
    with suppress(Problem):
        parsed = document.parse(text.encode())
        checks.report(parsed)
        claims.claims(parsed)
        document.headline(parsed)
        render(text)


def snapshot_full_of(piece, size):
    filling = piece * (size // len(piece) + 1)
    return snapshot(big_picture="@").replace("@", f"x\n{filling}x")


def measure_growth():
    shapes = {
        "a real snapshot": (SAMPLES / "extended-clean.md").read_text(),
        "list": "- an `item`\n",
        "table": "| a | b |\n|-|-|\n",
        **{repr(piece): piece for piece in AWKWARD},
    }
    for name, piece in shapes.items():
        large = timed(partial(read, snapshot_full_of(piece, 500_000)))
        small = timed(partial(read, snapshot_full_of(piece, 50_000)), 3)
        compare(f"ten times {name}", large, small, "about 10")


if __name__ == "__main__":
    for size in SIZES:
        measure(size)
    measure_growth()
