import subprocess
import sys
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from fleet.text import frontmatter
from fleet.text.lines import decode, scan
from fleet.text.render import render
from fleet.text.tree import plain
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
        self.found = []
        self.in_code = False
        self.feed(html)

    def handle_starttag(self, tag, _):
        if tag in BLOCKS:
            self.found.append(tag)
        if tag == "pre":
            self.in_code = True

    def handle_endtag(self, tag):
        if tag in BLOCKS:
            self.found.append(f"/{tag}")
        if tag == "pre":
            self.in_code = False

    def handle_data(self, data):
        if self.in_code:
            self.found.append(data.strip())


def body(path):
    lines = scan(frontmatter.split(decode(path.read_bytes()))[1]).lines
    return "\n".join(line.visible for line in lines)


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


MULTIPLYING = {
    "short rows under a wide header": "|a" * 1500 + "|\n" + "|-" * 1500 + "|\n" + "|a|\n" * 1500,
    "such a table in a quotation": "> " + "|a" * 500 + "|\n> " + "|-" * 500 + "|\n" + "> a\n" * 500,
    "many such tables": ("|a" * 50 + "|\n" + "|-" * 50 + "|\n" + "|a|\n" * 50 + "\n") * 30,
    "a long reference": "[a] " * 250 + "\n\n[a]: https://e.example/" + "x" * 20_000,
    "lines that run on in a deep list": (
        "".join("  " * depth + "- a\n" for depth in range(70)) + "a\n" * 4000
    ),
    "a long list": "- a\n" * 20_000,
    "a list of a megabyte": "- a\n" * 250_000,
}


@pytest.mark.parametrize("shape", MULTIPLYING)
def test_a_page_is_in_proportion_to_its_text_and_loses_none(shape):
    text = f"{MULTIPLYING[shape]}\n\nThe end."
    html = render(text)
    assert len(html) < 4 * len(text)
    assert html.count("a") >= text.count("a")
    assert "The end." in html


def test_a_short_row_and_a_reference_used_twice_are_rendered():
    html = render("| a | b | c |\n|-|-|-|\n| [x], [x] |\n\n[x]: https://e.example/")
    assert html.count("<td>") == 3
    assert html.count('href="https://e.example/"') == 2


def test_a_long_ordinary_list_is_a_list_to_its_end():
    html = render("- The ledger in `cart.py` keeps whole cents.\n" * 4000)
    assert html.count("<li>") == 4000


def test_ordinary_text_after_crowded_markup_is_rendered_again():
    ordinary = "The ledger keeps whole cents, and has done so since spring.\n\n" * 300
    html = render("- a\n" * 10_000 + f"\n{ordinary}**The end.**")
    assert html.endswith("<p><strong>The end.</strong></p>")


def test_a_fence_that_opens_a_numbered_item_below_text_keeps_its_code():
    assert "make test" in render("Then:\n2. ```sh\n   make test\n   ```").partition("<code>")[2]


def test_plain_text_gains_no_letters():
    assert plain("`a`*`b`") == "a*b"


def test_code_that_is_indented_less_than_its_item_stays_code_and_swallows_nothing():
    html = render("1. Run:\n   ```sh\nmake test\n   ```\n2. **Ship.**")
    assert Shape(html).found == ["ol", "li", "pre", "make test", "/pre", "/li", "li", "/li", "/ol"]
    assert "<strong>Ship.</strong>" in html


def test_a_paragraph_above_a_rule_is_no_heading():
    assert render("One line,\nand another.\n---") == "<p>One line,\nand another.</p>\n<hr>"


def test_a_pipe_in_code_does_not_end_a_cell():
    html = render("| a | b |\n|-|-|\n| `ls | wc` | `x \\| y` last |")
    assert "<td><code>ls | wc</code></td>\n<td><code>x | y</code> last</td>" in html


def test_an_idle_service_loads_no_heavy_library(tmp_path):
    """Celery brings `yaml` itself, so the worker's tasks are left out."""
    script = (
        "import sys, django; django.setup(); import fleet.config.urls;"
        "django.template.engines.all(); print(*sys.modules)"
    )
    env = {"DJANGO_SETTINGS_MODULE": "fleet.config.settings", "FLEET_HOME": str(tmp_path)}
    loaded = set(
        subprocess.check_output([sys.executable, "-c", script], env=env, text=True).split()
    )
    assert {"fleet.text.render", "handoffs.transcripts.prices"} <= loaded
    assert not loaded & {"apprise", "genai_prices", "json5", "prometheus_client", "rich", "yaml"}
    assert not loaded & {"markdown", "markdown_it", "nh3", "pygments"}
