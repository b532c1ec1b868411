import os

from fleet import text

HOSTILE = "a\x1b]0;title\x07\x1b[31m\r\nb\u202ec\x00\udce9"


def test_what_is_shown_can_neither_command_a_terminal_nor_turn_a_line_around():
    assert text.inert(HOSTILE) == "a\nb\ufffdc\ufffd\ufffd"
    assert text.one_line(HOSTILE) == "a b c"


def test_a_line_that_was_cut_says_so():
    assert text.one_line("one two three", 9) == "one two…"
    assert text.one_line("one\n two", 7) == "one two"


def test_what_a_database_would_refuse_is_found_at_any_depth_and_can_be_stored():
    nested = {"files": [{HOSTILE: 1}]}
    assert not text.is_storable(nested)
    assert text.is_storable([text.spelled(nested), text.storable(HOSTILE)])


def test_a_spelled_name_opens_the_same_file():
    name = os.fsdecode(b"caf\xe9.py")
    assert text.spelled(name) == r"caf\xe9.py"
    assert text.on_disk(text.spelled(name)) == name
