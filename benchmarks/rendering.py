"""Each awkward shape of Markdown, beside a real snapshot of the same size."""

from functools import partial

from benchmarks import compare, timed
from fleet.text.render import render
from tests.support import SAMPLES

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


def filled_with(piece, size):
    return piece * (size // len(piece))


def measure(size):
    real = filled_with((SAMPLES / "extended-clean.md").read_text(), size)
    baseline = timed(partial(render, real), 3)
    for name, piece in SHAPES.items():
        text = filled_with(piece, size)
        compare(f"{size // 1000} KB of {name}", timed(partial(render, text)), baseline, "under 10")
        print(f"  its page is {len(render(text)) / len(text):.1f} times its size")


if __name__ == "__main__":
    for size in SIZES:
        measure(size)
