import pytest

from fleet.text import frontmatter


def read(text, comments=False):
    block, _, _ = frontmatter.split(text)
    return frontmatter.read(block, comments)


@pytest.mark.parametrize("comments", [False, True])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("fresh   # a remark", "fresh"),
        ("fresh # a remark", "fresh"),
        ("fresh\t# a remark", "fresh"),
        ("fresh   #remark", "fresh"),
        ("fresh\n  # a remark below", "fresh"),
        ("# only a remark", ""),
        ("fix #12", "fix #12"),
        ("#12 is fixed  # a remark", "#12 is fixed"),
        ("port it to C# today", "port it to C# today"),
        ('"a # b"  # a remark', "a # b"),
        ("[a, b]  # a remark", ["a", "b"]),
        ("# a remark\n  - a  # another\n  - fix #12", ["a", "fix #12"]),
    ],
)
def test_a_remark_is_no_part_of_a_value(written, meant, comments):
    assert read(f"---\nkey: {written}\n---\n", comments) == {"key": meant}


def test_a_word_after_a_hash_is_a_remark_only_by_yamls_rule():
    text = "---\ntitle: Tell #billing\n---\n"
    assert read(text) == {"title": "Tell #billing"}
    assert read(text, comments=True) == {"title": "Tell"}


@pytest.mark.parametrize("title", ["Map: PR #58", "Track # of seats", "[wip]", '"Q"', "台 # 帳"])
def test_what_is_written_is_read_back(title):
    assert read(frontmatter.write({"title": title})) == {"title": title}
