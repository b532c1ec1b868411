from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from fleet.markup import frontmatter
from fleet.markup.lines import decode, scan
from fleet.markup.render import render
from tests.support import SAMPLES

ORACLE = MarkdownIt("commonmark", {"html": False}).enable("table")
BLOCKS = {"ul", "ol", "li", "table", "tr", "pre", "blockquote", "h2", "h3"}
AWKWARD = [
    "Text\n| a | b |\n|---|---|\n| 1 | 2 |\n",
    "1) one\n2) two\n",
    "1. one\n   - a\n   - b\n2. two\n",
    "1. one\n- a\n- b\n",
    "Intro\n- a\n  - b\n    - c\n- d\nlazy\n",
    "- a\n  ```py\n  x = [\n\n    1]\n  ```\n- b\n",
    "10. ten\n    more\n\n    again\n11. eleven\n",
    "The year\n2026. was long\n",
    "> quote\n> - a\n> - b\n",
    "text\n\n    code\n    - not a list\n",
]


class Shape(HTMLParser):
    """The nesting of blocks, and the text of code blocks."""

    def __init__(self, html):
        super().__init__()
        self.found, self.code = [], False
        self.feed(html)

    def handle_starttag(self, tag, _):
        self.found += [tag] * (tag in BLOCKS)
        self.code |= tag == "pre"

    def handle_endtag(self, tag):
        self.found += [f"/{tag}"] * (tag in BLOCKS)
        self.code &= tag != "pre"

    def handle_data(self, data):
        self.found += [data.strip()] * self.code


def body(path):
    lines = scan(frontmatter.split(decode(path.read_bytes()))[1]).lines
    return "\n".join(line.raw if line.fenced else line.prose for line in lines)


@pytest.mark.parametrize(
    "text", [*map(body, sorted(SAMPLES.glob("[a-z]*.md"))), *AWKWARD], ids=lambda t: repr(t[:30])
)
def test_lists_tables_and_code_are_as_commonmark_reads_them(text):
    assert Shape(render(text)).found == Shape(ORACLE.render(text)).found


def test_angle_brackets_show_as_typed():
    assert render("A <placeholder> and List<T>") == "<p>A &lt;placeholder&gt; and List&lt;T&gt;</p>"


def test_scripts_links_and_images_are_inert():
    html = render("<script>x</script> [a](javascript:x) ![b](https://e.example/i.png) <img src=x>")
    for danger in ("<script", "javascript:", "<img"):
        assert danger not in html


@pytest.mark.parametrize("piece", ["[", "`a", "*a ", "[a](", "- ", "> "])
def test_markup_too_dense_to_parse_is_shown_as_text(piece):
    assert render(piece * 20_000 + "end").replace("\n", "").endswith("end</code></pre>")
