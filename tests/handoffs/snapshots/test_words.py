import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from handoffs.snapshots import search

PIECES = [*" _-.\nAg7→…İßﬁ²℡日\u0345\u0301\ud800", "deadBEEF", "12345678", "0a" * 15, "z" * 30]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join))
def test_text_is_split_the_same_way_whatever_its_letters(text):
    """An index that an earlier release wrote has these words too."""
    words = search.WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    assert search.index_words(text) == f" {' '.join(map(search.shortened, words))} "
