from pathlib import Path

import pytest

from handoffs.formats.document import parse
from tests.support.documents import snapshot


def cases():
    _, *written = Path(__file__).with_name("questions.txt").read_text().split("\n@@ ")
    for case in written:
        name, _, rest = case.partition("\n")
        text, *expected = rest.strip().split("\n=> ")
        yield pytest.param(text, [each.split(" | ") for each in expected], id=name)


@pytest.mark.parametrize(("text", "expected"), list(cases()))
def test_questions_are_counted_as_a_reader_would(text, expected):
    found = parse(snapshot(s5=text).encode()).questions
    assert len(found) == len(expected), found
    for question, pieces in zip(found, expected, strict=True):
        assert [piece for piece in pieces if piece not in question] == [], question

    as_windows_saves_it = "\ufeff" + snapshot(form="extended", s6=text).replace("\n", " \r\n")
    again = parse(as_windows_saves_it.encode()).questions
    assert [each.split() for each in again] == [each.split() for each in found]


def test_a_question_is_markdown_that_stands_alone():
    text = "1. Which queue?\n   - Redis\n\n   ```\n   maxmemory 1gb\n   ```"
    [question] = parse(snapshot(s5=text).encode()).questions
    assert question == "Which queue?\n- Redis\n\n```\nmaxmemory 1gb\n```"


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("Settled: question 7, because the owner chose TOML.", [7]),
        ("- **Settled:** questions 7, 8 and 9", [7, 8, 9]),
        ("`Settled: question 7`, 2 days ago", [7]),
        ("Settled: question 7, 2 reviewers agreed.", [7]),
        ("None new. Question #7 is settled; question 8 is still open.", [7]),
        ("1. Questions 7 and 9 are now resolved.", [7, 9]),
        ("Question 7: withdrawn (the flag is gone)", [7]),
        ("Question 7 is not settled.", []),
        ("Not yet settled: question 7", []),
        ("Once question 7 is settled, I can go on.", []),
        ("Question 7 is settled, is it not?", []),
        ("Q7: resolved.", []),
    ],
)
def test_only_plain_words_settle_a_question(text, ids):
    document = parse(snapshot(s5=text).encode())
    assert document.settled_questions == ids
    assert not (ids and document.questions)
