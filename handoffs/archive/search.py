"""Full-text search, with the same results on SQLite and PostgreSQL.

We split text into words ourselves, since neither database does it well for paths, commits or
Japanese. A query term matches its words in order, so `agent-1` does not find `agent-12`.
"""

import re
import unicodedata
from typing import Any

from django.db import connection
from django.db.models import Lookup, QuerySet
from django.db.models.expressions import RawSQL
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from fleet.errors import Problem
from handoffs.models import SearchEntry, Snapshot

UNSPACED = "\u0e00-\u0e7f\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
SHA = re.compile(r"(?=.*[a-f])[0-9a-f]{8,64}")
MOST_WORDS = 32
SNIPPET = 90


def words_of(text: str) -> list[str]:
    """Commits are cut to seven characters, so that the long and the short form find each other."""
    words = WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    return [word[:7] if len(word) > 7 and SHA.fullmatch(word) else word[:60] for word in words]


def index_words(text: str) -> str:
    return f" {' '.join(words_of(text))} "


def phrases(query: str) -> list[list[str]]:
    terms = re.findall(r'["“]([^"“”]*)["”]|(\S+)', query)
    found = [words for quoted, bare in terms if (words := words_of(quoted or bare))]
    if sum(map(len, found)) > MOST_WORDS:
        raise Problem("query-too-long", f"Search for at most {MOST_WORDS} words at once.")
    return found


class Holds(Lookup):
    lookup_name = "holds"
    prepare_rhs = False

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        column, _ = self.process_lhs(compiler, connection)
        return f"{column} MATCH %s", [" ".join(f'"{" ".join(words)}"' for words in self.rhs)]

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        # The index finds the words, and LIKE checks their order. A tsvector would forget the
        # positions past 16,383.
        column, _ = self.process_lhs(compiler, connection)
        ordered = [f"% {' '.join(words)} %" for words in self.rhs if len(words) > 1]
        sql = f"string_to_array({column}, ' ') @> %s::text[]" + f" AND {column} LIKE %s" * len(
            ordered
        )
        return sql, [[word for words in self.rhs for word in words], *ordered]


SearchEntry._meta.get_field("words").register_lookup(Holds)


def add(snapshot: Snapshot, words: str) -> None:
    SearchEntry.objects.bulk_create([SearchEntry(snapshot_id=snapshot.pk, words=words)])


def erase(snapshot: Snapshot) -> None:
    SearchEntry.objects.filter(pk=snapshot.pk).delete()
    if connection.vendor == "sqlite":  # FTS5 keeps deleted words until it merges its segments
        with connection.cursor() as cursor:
            cursor.execute("INSERT INTO handoffs_search(handoffs_search) VALUES ('optimize')")


def matching(rows: QuerySet[Snapshot], query: str) -> QuerySet[Snapshot]:
    if not (wanted := phrases(query)):
        return rows.none()
    newest_first = RawSQL("handoffs_search.rowid", []).desc()
    return rows.filter(entry__words__holds=wanted).order_by(newest_first)


def snippet_parts(snapshot: Snapshot, query: str) -> list[str]:
    """Text around the first match. The odd items are the matches."""
    text = unicodedata.normalize("NFKC", bytes(snapshot.raw).decode("utf-8-sig"))
    terms = (
        r"[\W_]*".join(f"{w}[0-9a-f]*" if re.fullmatch("[0-9a-f]{7}", w) else w for w in words)
        for words in phrases(query)
    )
    edge = rf"[^\W_{UNSPACED}]"
    start, end = rf"(?:(?<!{edge})|(?!{edge}))", rf"(?:(?!{edge})|(?<!{edge}))"
    pattern = re.compile(rf"{start}({'|'.join(terms)}){end}", re.IGNORECASE)
    first = pattern.search(text)
    left, right = first.span() if first else (0, 0)
    window = " ".join(text[max(0, left - SNIPPET) : right + SNIPPET].split())
    window = re.sub(r"#{2,} |\*\*", "", window)
    return pattern.split(f"{'…' * (left > SNIPPET)}{window}{'…' * (right + SNIPPET < len(text))}")


def snippet_html(snapshot: Snapshot, query: str) -> SafeString:
    parts = enumerate(snippet_parts(snapshot, query))
    marked = (format_html("<mark>{}</mark>", text) if n % 2 else escape(text) for n, text in parts)
    return mark_safe("".join(marked))
