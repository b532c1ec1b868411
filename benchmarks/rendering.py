"""A megabyte of each awkward shape of Markdown, beside a megabyte of a real snapshot."""

from functools import partial

from benchmarks import compare, timed
from fleet.markup.render import render
from tests.support import SAMPLES

SIZE = 1_000_000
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


def filled_with(piece):
    return piece * (SIZE // len(piece))


def main():
    real = filled_with((SAMPLES / "extended-clean.md").read_text())
    baseline = timed(partial(render, real), 3)
    for name, piece in SHAPES.items():
        text = filled_with(piece)
        compare(name, timed(partial(render, text)), baseline, "at most 3")
        print(f"  its page is {len(render(text)) / len(text):.1f} times its size")


if __name__ == "__main__":
    main()
