import json
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleet.errors import Problem
from fleet.text.lines import scan
from fleet.text.render import render
from handoffs.formats import checks, compose, structures
from handoffs.formats.claims import claims
from handoffs.formats.document import parse
from tests.support import SAMPLES
from tests.support.documents import snapshot

EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
VARIANTS = {
    "as it is": lambda text: text,
    "CRLF and a BOM": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "blank lines around": lambda text: f"\n\n{text}\n\n",
    "a title on top": lambda text: f"# My notes\n\n{text}",
    "coloured headings": lambda text: re.sub(r"(?m)^#.*", "\x1b[1;32m\\g<0>\x1b[0m", text),
    "upper-case headings": lambda text: re.sub(r"(?m)^#.*", lambda line: line[0].upper(), text),
}
seeded = settings(max_examples=150, derandomize=True, deadline=None)
PIECES = [
    *("## 5. Questions", "## §3. Big picture", "**9. Numbered resume plan**"),
    *("1. ", "- ", "```", "~~~", "<!--", "-->", "\n", "\n", "\n\n", "---", "==="),
    *("\\", "#", "  ", "> ", "|", "`", "*", "[", "台", "a: b"),
]
markup = st.lists(st.sampled_from(PIECES) | st.text("abc .:", max_size=5), max_size=14).map("".join)


def report(text):
    return checks.report(parse(text.encode()))


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", EXPECTED)
def test_a_sample_gives_its_expected_entry(fleet, tmp_path, name, variant):
    path = SAMPLES / name
    if variant != "as it is":
        text = path.read_text(encoding="utf-8-sig")
        path = tmp_path / name
        path.write_bytes(VARIANTS[variant](text).encode())
    expected = {key: value for key, value in EXPECTED[name].items() if key != "judgement"}
    found = fleet("check", path, "--json", code=int(not expected["valid"]))
    found["big_picture"] = found["big_picture"] and found["big_picture"][:60]
    assert {key: found[key] for key in expected} == expected


def test_an_error_names_the_section_the_line_and_the_mend():
    text = snapshot(s6="")
    [cause] = report(text)["causes"]
    assert cause["section"] == 6
    assert text.split("\n")[cause["line"] - 1].startswith("## 7.")
    assert "Add `## 6. Outstanding work you owe`" in cause["message"]


def test_a_fence_that_never_closes_is_named_as_the_cause():
    text = snapshot(s4="code").replace("code", "```python")
    assert "never closed by" in report(text)["causes"][0]["message"]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (snapshot(big_picture="One. Two. Three. Four."), "big-picture-long"),
        (snapshot(s3="N/A"), "bare-na"),
        (snapshot(form="extended", s9=""), "optional-omitted"),
        (snapshot(s4="- TODO"), "placeholder"),
        (snapshot(s4="Use postgres://app:hunter2@db/shop"), "possible-secret"),
    ],
)
def test_a_warning_does_not_block(text, warning):
    found = report(text)
    assert found["valid"]
    assert [each["cause"] for each in found["warnings"]] == [warning]


def test_thrums_summary_above_an_extended_snapshot_keeps_it_extended():
    lead = "## 1. Big picture — what shipped this session\n\nThe lead.\n\n---\n\n"
    found = report(lead + snapshot(form="extended", big_picture=""))
    assert (found["format"], found["valid"], found["big_picture"]) == (
        "extended",
        True,
        "The lead.",
    )


def test_directives_survive_what_loses_them_elsewhere():
    text = "## この effort を貫く命令・制約 \n<!-- a -- b -->\n- [auto] one\n```\n## x\n```\n- [Hard候補] two\n  more\n"
    assert parse(text.encode()).directives == [("auto", "one"), ("hard候補", "two\nmore")]


@pytest.mark.parametrize("form", structures.FORMS)
def test_a_blank_form_has_every_section_and_is_not_valid(fleet, form):
    found = report(fleet("snapshot", "template", "--form", form, "--action", "sleep"))
    assert (found["format"], found["cause"]) == (form, "big-picture-empty")
    assert len(found["sections"]) == len(structures.form(form).sections)


@seeded
@given(st.sampled_from(list(structures.FORMS.values())), st.data())
def test_form_to_markdown_to_form_loses_nothing(structure, data):
    typed = {s.number: data.draw(markup).strip("\n") for s in structure.sections}
    typed = {number: text if text.strip() else "x" for number, text in typed.items()}
    document = parse(compose.compose(structure, typed).encode())
    assert document.structure == structure
    # Only a fence or a comment that was left open gains something: its end.
    closed = {n: f"{text}\n{scan(text).unclosed}".strip("\n") for n, text in typed.items()}
    assert compose.fields_of(document) == closed


@seeded
@given(st.lists(markup, max_size=12).map("\n".join) | st.text())
def test_no_text_crashes_a_parser(text):
    with suppress(Problem):
        document = parse(text.encode())
        assert checks.report(document)["format"] in structures.FORMATS
        assert len(claims(document).state) <= 200
        assert "<script" not in render(document.text)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("café".encode("latin-1"), "not-utf-8"),
        ("notes".encode("utf-16-le"), "not-utf-8"),
        (b"> " * 5000 + b"deep", "nested-too-deep"),
        (b"".join(b"  " * n + b"- deeper\n" for n in range(200)), "nested-too-deep"),
        (b"x" * (2**20 + 1), "snapshot-too-large"),
    ],
    ids=range(5),
)
def test_a_body_past_a_limit_is_refused_by_name(fleet, tmp_path, content, code):
    (tmp_path / "bad.md").write_bytes(content)
    assert fleet("check", tmp_path / "bad.md", "--json", code=1)["cause"] == code
