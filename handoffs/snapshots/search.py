"""Full-text search, with the same results on SQLite and PostgreSQL.

We split text into words ourselves, since neither database does it well for paths, commits or
Japanese. A query term matches its words in order, so `agent-1` does not find `agent-12`.
"""

import re
import unicodedata
from typing import Any

import msgspec
from django.db import connection
from django.db.models import Lookup, QuerySet
from django.db.models.expressions import RawSQL
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from fleet.errors import Problem
from fleet.text.inline import MARKS_OF_A_NAME
from handoffs.models import EntryWords, SearchEntry, Snapshot
from handoffs.snapshots import bulk

# Thai, kana, kanji and hangul: each character counts as a word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
LETTER = rf"[^\W_{UNSPACED}]"
WORD = re.compile(rf"[{UNSPACED}]|{LETTER}+")
WORD_EDGE = rf"(?:(?<!{LETTER})|(?!{LETTER}))"
ASCII = bytes(range(128))
FOLDING = bytes(
    code if code in ASCII and chr(code).isalnum() else 32 for code in range(256)
).lower()
SHA = re.compile(r"(?=[0-9]*[a-f])[0-9a-f]{8,64}")
SHORT_SHA = re.compile(r"[0-9a-f]{7}")
LONG_NUMBER = re.compile(r"[0-9]{8,}")
TERM = re.compile(r'["“]([^"“”]*)["”]|(\S+)')
HEADING_OR_BOLD = re.compile(rf"(?P<name>{MARKS_OF_A_NAME.pattern})|#{{2,}} |\*\*")
LONGEST_WORD = 60
SHORTEST_SHA = 8
# To find the few words that are shortened. Bytes show them many times faster than a pattern does.
LONG_RUNS = (
    (bytes(code in b"0123456789abcdef" for code in range(256)), b"\1" * SHORTEST_SHA),
    (bytes(code != 32 for code in range(256)), b"\1" * (LONGEST_WORD + 1)),
)
MOST_WORDS = 32
LAST_ENTRY_FIRST = RawSQL("handoffs_entry_search.rowid", []).desc()
ADD_ENTRIES = """
    INSERT INTO handoffs_entry_search (rowid, words)
    SELECT CAST(key AS INTEGER), value FROM json_each(%s)
"""
PAGES_AT_ONCE = 500
SNIPPET = 90  # characters on each side of a match


def words_of(text: str) -> list[str]:
    return index_words(text).split()


def index_words(text: str) -> str:
    """Transcripts run to gigabytes, and most have no letters but ASCII, so those go as bytes."""
    text = unicodedata.normalize("NFKC", text)
    content = text.encode(errors="replace")
    if not text.isascii() and WORD.search(content.translate(None, ASCII).decode().casefold()):
        words = WORD.findall(text.casefold())
        return spaced([word if len(word) < SHORTEST_SHA else shortened(word) for word in words])
    line = b" %b " % b" ".join(content.translate(FOLDING).split())
    pieces = []
    end = 0
    for start in long_words_in(line):
        pieces.append(line[end:start].decode())
        end = line.index(b" ", start)
        pieces.append(shortened(line[start:end].decode()))
    return "".join([*pieces, line[end:].decode()])


def long_words_in(line: bytes) -> list[int]:
    """Where those begin that may have to be shortened."""
    starts = set()
    for marking, run in LONG_RUNS:
        marked = line.translate(marking)
        end = 0
        while (found := marked.find(run, end)) >= 0:
            starts.add(line.rindex(b" ", 0, found) + 1)
            end = line.index(b" ", found)
    return sorted(starts)


def shortened(word: str) -> str:
    """Commits are cut to seven characters, so that the long and the short form find each other."""
    return word[:7] if SHA.fullmatch(word) else word[:LONGEST_WORD]


def spaced(words: list[str]) -> str:
    return f" {' '.join(words)} "


def phrases(query: str) -> list[list[str]]:
    terms = [words_of(quoted or bare) for quoted, bare in TERM.findall(query)]
    if sum(len(words) for words in terms) > MOST_WORDS:
        raise Problem("query-too-long", f"Search for at most {MOST_WORDS} words at once.")
    return [words for words in terms if words]


def is_long_number(words: list[str]) -> bool:
    return bool(LONG_NUMBER.fullmatch(" ".join(words)))


def spellings(words: list[str]) -> list[str]:
    """A long number may be the beginning of a commit, which is indexed by seven characters."""
    phrase = " ".join(words)
    return [phrase, phrase[:7]] if is_long_number(words) else [phrase]


class Holds(Lookup):
    """`words__holds=phrases`: the entry has every phrase."""

    lookup_name = "holds"
    prepare_rhs = False

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        column, _ = self.process_lhs(compiler, connection)
        terms = [" OR ".join(f'"{each}"' for each in spellings(words)) for words in self.rhs]
        return f"{column} MATCH %s", [" AND ".join(f"({term})" for term in terms)]

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        # The index finds the words, and LIKE checks their order. A tsvector would forget the
        # positions past 16,383.
        column, _ = self.process_lhs(compiler, connection)
        numbers = [spellings(words) for words in self.rhs if is_long_number(words)]
        every_word = [word for words in self.rhs if not is_long_number(words) for word in words]
        in_order = [f"%{spaced(words)}%" for words in self.rhs if len(words) > 1]
        indexed = f"string_to_array({column}, ' ')"
        conditions = [f"{indexed} && %s::text[]" for _ in numbers]
        conditions.append(f"{indexed} @> %s::text[]")
        conditions += [f"{column} LIKE %s" for _ in in_order]
        return " AND ".join(conditions), [*numbers, every_word, *in_order]


SearchEntry._meta.get_field("words").register_lookup(Holds)
EntryWords._meta.get_field("words").register_lookup(Holds)


def add(snapshot: Snapshot, words: str) -> None:
    SearchEntry.objects.bulk_create([SearchEntry(snapshot_id=snapshot.pk, words=words)])


def drop_deleted_words(index: type[SearchEntry | EntryWords]) -> None:
    """FTS5 keeps them until it merges its segments. It does so in steps, between other writers."""
    if connection.vendor != "sqlite":
        return
    merge = f"INSERT INTO {index._meta.db_table}({index._meta.db_table}, rank) VALUES ('merge', %s)"
    pages = -PAGES_AT_ONCE  # a negative number begins a merge of all segments
    with connection.cursor() as cursor:
        while True:
            before = connection.connection.total_changes
            cursor.execute(merge, [pages])
            if connection.connection.total_changes - before < 2:  # FTS5's sign that it is done
                return
            pages = PAGES_AT_ONCE
            bulk.let_others_write()


def add_entries(words_by_id: dict[int, str]) -> None:
    """FTS5 writes a segment at each statement, and whenever an id steps back."""
    in_order = sorted(words_by_id.items())
    if connection.vendor != "sqlite":
        bulk.insert(EntryWords, [{"entry_id": id, "words": words} for id, words in in_order])
    elif in_order:
        with connection.cursor() as cursor:
            cursor.execute(ADD_ENTRIES, [msgspec.json.encode(dict(in_order)).decode()])


def remove_entries(ids: list[int]) -> None:
    EntryWords.objects.filter(pk__in=ids).delete()


def entries_holding(wanted: list[list[str]]) -> QuerySet[EntryWords, Any]:
    return EntryWords.objects.filter(words__holds=wanted).values("pk")


def matching(rows: QuerySet[Snapshot], query: str) -> QuerySet[Snapshot]:
    wanted = phrases(query)
    if not wanted:
        return rows.none()
    newest_first = RawSQL("handoffs_search.rowid", []).desc()
    return rows.filter(entry__words__holds=wanted).order_by(newest_first)


def snippet_parts(snapshot: Snapshot, query: str) -> list[str]:
    return around_first_match(bytes(snapshot.raw).decode("utf-8-sig"), query)


def around_first_match(text: str, query: str) -> list[str]:
    """The odd items are the matches."""
    text = unicodedata.normalize("NFKC", text)
    pattern = pattern_for(query)
    first = pattern.search(text)
    start, end = first.span() if first else (0, 0)
    shown = " ".join(text[max(0, start - SNIPPET) : end + SNIPPET].split())
    shown = HEADING_OR_BOLD.sub(lambda mark: mark["name"] or "", shown)
    if start > SNIPPET:
        shown = f"…{shown}"
    if end + SNIPPET < len(text):
        shown = f"{shown}…"
    return pattern.split(shown)


def pattern_for(query: str) -> re.Pattern[str]:
    """Finds the query's phrases in text as it was written."""
    terms = [r"[\W_]*".join(map(as_written, words)) for words in phrases(query)]
    return re.compile(f"{WORD_EDGE}({'|'.join(terms)}){WORD_EDGE}", re.IGNORECASE)


def as_written(word: str) -> str:
    may_be_a_commit = SHORT_SHA.fullmatch(word) or LONG_NUMBER.fullmatch(word)
    return f"{word[:7]}[0-9a-f]*" if may_be_a_commit else word


def with_marks(parts: list[str]) -> SafeString:
    html = []
    for position, text in enumerate(parts):
        is_match = position % 2 == 1
        html.append(format_html("<mark>{}</mark>", text) if is_match and text else escape(text))
    return mark_safe("".join(html))
