"""Cutting a secret, or the sentences that may hold one, out of a text. No Django.

A copy is seldom exact: it is wrapped, escaped, coloured or stripped of its Markdown. So texts are
compared by their letters and digits alone.
"""

import html
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from functools import cache, cached_property
from urllib.parse import quote

from fleet.terminal import secrets
from handoffs.transcripts.quotes import PURGED

Span = tuple[int, int]

# Colours, line ends as JSON writes them, and HTML's entities
DRESSING = re.compile(r"\x1b\[[0-9;:]*[A-Za-z]|\\[nrt]|&(?:[a-z]{2,4}|#x?[0-9a-f]{2,6});")
WORD = re.compile(r"[^\W_]+")
SIGNS = bytes(code for code in range(128) if not chr(code).isalnum())
LIST_MARK = re.compile(r"^\W*\d{1,3}[.)]\s")
SENTENCE_END = re.compile(r"\n|(?<=[.?!])\s+|(?<=[。\uff1f\uff01])")
ELLIPSIS = re.compile(r"[\W_]{0,3}?(?:…|\.\.\.)")
# Letters and digits that take turns, unlike a word or a commit
RANDOM = re.compile(r"(?=\w*[g-zG-Z])(?=(?:\d*[A-Za-z]+\d+){2})[A-Za-z0-9]{10,}")

FEWEST_LETTERS = 12  # that do not meet by chance inside another text
FEWEST_WORDS = 3  # of a sentence that is looked for inside other lines
SHORTEST_SECRET = 6


def undressed(text: str) -> str:
    """As long as the text, and in lower case where that keeps the length."""
    blanked = DRESSING.sub(lambda found: " " * len(found[0]), text)
    return blanked.encode(errors="replace").lower().decode()


def words_in(text: str) -> list[str]:
    return WORD.findall(undressed(text))


def letters_of(text: str) -> str:
    if text.isascii():  # many times faster, and transcripts run to gigabytes
        return undressed(text).encode().translate(None, SIGNS).decode()
    return "".join(words_in(text))


def alike_at_first(one: str, other: str) -> int:
    """How many letters they share before they part."""
    for count, (mine, theirs) in enumerate(zip(one, other, strict=False)):
        if mine != theirs:
            return count
    return min(len(one), len(other))


class Text:
    def __init__(self, text: str) -> None:
        self.text = text
        self.letters = letters_of(text)

    @cached_property
    def positions(self) -> list[int]:
        """Where each letter stands."""
        words = WORD.finditer(undressed(self.text))
        return [position for word in words for position in range(*word.span())]

    def copies_of(self, wanted: str) -> Iterator[Span]:
        """Where these letters stand, whole or cut short by an ellipsis."""
        opening = wanted[:FEWEST_LETTERS]
        first = self.letters.find(opening)
        while first >= 0:
            alike = alike_at_first(wanted, self.letters[first : first + len(wanted)])
            end = self.positions[first + alike - 1] + 1
            if alike == len(wanted) or ELLIPSIS.match(self.text, end):
                yield self.positions[first], end
            first = self.letters.find(opening, first + 1)


def without(text: str, spans: Iterable[Span]) -> str:
    return secrets.replaced(text, sorted(spans), PURGED)


class Secret:
    def __init__(self, secret: str) -> None:
        self.letters = letters_of(secret)
        self.spellings = {secret, html.escape(secret), json.dumps(secret)[1:-1], quote(secret, "")}

    def cut(self, text: str) -> str:
        for spelling in self.spellings:
            text = text.replace(spelling, PURGED)
        if len(self.letters) < FEWEST_LETTERS:
            return text
        return without(text, Text(text).copies_of(self.letters))


class Sentences:
    """Those of a purged text that may hold its secret, when nobody has said what that is.

    `is_kept` says whether some words stand in a snapshot that stays. Such words are left alone.
    """

    def __init__(self, text: str, ordinary: Set[str], is_kept: Callable[[str], bool]) -> None:
        self.is_kept = cache(is_kept)
        self.ordinary = ordinary
        self.words = {word for word in words_in(text) if self.could_be_secret(word)}
        self.guesses = {guess: Secret(guess) for guess in guessed_secrets(text)}
        self.by_letters: dict[str, str] = {}
        self.by_word: dict[str, set[str]] = defaultdict(set)
        for line in text.splitlines():
            for sentence in SENTENCE_END.split(LIST_MARK.sub("", line)):
                self.add(sentence)

    def add_name(self, name: str) -> None:
        """One that was made from the text, and that other records cite."""
        if len(name) >= FEWEST_LETTERS:
            self.guesses[name] = Secret(name)

    def could_be_secret(self, word: str) -> bool:
        shortest = SHORTEST_SECRET if word.isalpha() else 4
        return len(word) >= shortest and word not in self.ordinary

    def add(self, sentence: str) -> None:
        spaced = sentence.split()
        if not any(self.could_be_secret(letters_of(each)) for each in spaced):
            return
        letters = letters_of(sentence)
        self.by_letters[letters] = sentence
        is_a_phrase = len(spaced) >= FEWEST_WORDS or not letters.isascii()
        if is_a_phrase and len(letters) >= FEWEST_LETTERS:
            words = set(words_in(sentence))
            for word in words & self.words or words:
                self.by_word[word].add(letters)

    def cut(self, text: str) -> str:
        text = without(text, [*self.whole_lines(text), *self.inside_lines(text)])
        for guess, secret in self.guesses.items():
            if guess in text and not self.is_kept(guess):
                text = secret.cut(text)
        return text

    def whole_lines(self, text: str) -> Iterator[Span]:
        for line in re.finditer(r"\S(?:.*\S)?", text):
            sentence = self.by_letters.get(letters_of(LIST_MARK.sub("", line[0])))
            if sentence and not self.is_kept(sentence):
                yield line.span()

    def inside_lines(self, text: str) -> Iterator[Span]:
        shared = self.by_word.keys() & words_in(text)
        searched = Text(text)
        for letters in {letters for word in shared for letters in self.by_word[word]}:
            spans = list(searched.copies_of(letters))
            if spans and not self.is_kept(self.by_letters[letters]):
                yield from spans

    def have_a_word_in(self, text: str) -> bool:
        """For a text that shows any part of a line, as a screen does."""
        shared = self.words.intersection(words_in(text))
        return not all(map(self.is_kept, shared)) or self.cut(text) != text


def guessed_secrets(text: str) -> set[str]:
    """What has the shape of one, or reads as if drawn at random."""
    shaped = {text[start:end] for start, end in secrets.spans(text)}
    outside_paths = " ".join(each for each in text.split() if "/" not in each)
    random = set(filter(RANDOM.fullmatch, WORD.findall(outside_paths)))
    return {each for each in shaped if len(each) >= FEWEST_LETTERS} | random
