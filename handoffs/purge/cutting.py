"""Cutting a secret, or the sentences that may hold one, out of a text. No Django.

A copy is seldom exact: it is wrapped, escaped, coloured or stripped of its Markdown. So texts are
compared by their letters and digits alone.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Set
from functools import cache, cached_property
from os.path import commonprefix

from fleet.terminal import secrets
from fleet.terminal.secrets.fingerprints import folded, spellings
from fleet.terminal.secrets.masker import PURGED
from fleet.terminal.secrets.values import Span

# Colours, line ends as JSON writes them, and HTML's entities
DRESSING = re.compile(r"\x1b\[[0-9;:]*[A-Za-z]|\\[nrt]|&(?:[a-z]{2,4}|#x?[0-9a-f]{2,6});")
WORD = re.compile(r"[^\W_]+")
SIGNS = bytes(code for code in range(128) if not chr(code).isalnum())
LIST_MARK = re.compile(r"^\W*\d{1,3}[.)]\s")
SENTENCE_END = re.compile(r"\n|(?<=[.?!])\s+|(?<=[。\uff1f\uff01])")
# Where we, or a screen, have left out a part of a text
GAP = r"…|\.\.\.|\n\[(?:Cut |[\d,]+ bytes left out)[^\n]{0,100}\n?"
CUT_SHORT = re.compile(rf"[\W_]{{0,3}}?(?:{GAP}|\Z)")
AFTER_A_GAP = re.compile(rf"(?:{GAP})(?=((?>(?:(?!{GAP}|[.?!]\s).){{12,2000}})))")
MASKED = re.compile(rf"{re.escape(secrets.MASK)}|\*{{6,}}")
# Letters and digits that take turns, unlike a word or a commit
RANDOM = re.compile(r"(?=\w*[g-zG-Z])(?=(?:\d*[A-Za-z]+\d+){2})[A-Za-z0-9]{10,}")

FEWEST_LETTERS = 12  # that do not meet by chance inside another text
FEWEST_WORDS = 3  # of a sentence that is looked for inside other lines
SHORTEST_SECRET = 6
SHORTEST_REST = 3  # characters of a secret, beside its masked part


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
        """Where these letters stand, whole or cut short."""
        opening = wanted[:FEWEST_LETTERS]
        first = self.letters.find(opening)
        while first >= 0:
            here = self.letters[first : first + len(wanted)]
            alike = len(commonprefix([wanted, here]))  # noqa: RUF071 (these are no paths)
            end = self.positions[first + alike - 1] + 1
            if alike == len(wanted) or CUT_SHORT.match(self.text, end):
                yield self.positions[first], end
            first = self.letters.find(opening, first + 1)


def without(text: str, spans: Iterable[Span]) -> str:
    return secrets.replaced(text, sorted(spans), PURGED)


class Secret:
    """One that we know, in any letter case."""

    def __init__(self, secret: str) -> None:
        self.letters = letters_of(secret)
        self.spellings = spellings(secret)

    def cut(self, text: str) -> str:
        lowered = folded(text)
        spans = [span for each in self.spellings for span in occurrences(each, lowered)]
        if secrets.MASK in text or "******" in text:
            spans += [span for each in self.spellings for span in half_masked(each, lowered)]
        if len(self.letters) >= FEWEST_LETTERS:
            spans += Text(text).copies_of(self.letters)
        return without(text, spans)


def occurrences(wanted: str, text: str) -> Iterator[Span]:
    start = text.find(wanted)
    while start >= 0:
        yield start, start + len(wanted)
        start = text.find(wanted, start + 1)


def half_masked(secret: str, text: str) -> Iterator[Span]:
    """Where a mask hides only some of it, and its head stands before that or its tail after."""
    for mask in MASKED.finditer(text):
        start, end = mask.span()
        after, before = text[end : end + SHORTEST_REST], text[max(0, start - SHORTEST_REST) : start]
        if len(after) == SHORTEST_REST:
            tails = (secret[at:] for at, _ in occurrences(after, secret))
            yield from ((start, end + len(tail)) for tail in tails if text.startswith(tail, end))
        if len(before) == SHORTEST_REST:
            heads = (secret[:at] for _, at in occurrences(before, secret))
            yield from ((start - len(head), end) for head in heads if text.endswith(head, 0, start))


class Sentences:
    """Those of a purged text that may hold its secret, when nobody has said what that is.

    `is_kept` says whether some words have another source, which stays. Such words are left alone.
    """

    def __init__(self, text: str, ordinary: Set[str], is_kept: Callable[[str], bool]) -> None:
        self.is_kept = cache(is_kept)
        self.ordinary = ordinary
        self.guesses = {guess: Secret(guess) for guess in guessed_secrets(text)}
        self.by_letters: dict[str, str] = {}
        self.phrases: dict[str, str] = {}  # those that are looked for inside other lines too
        for line in text.splitlines():
            for sentence in SENTENCE_END.split(LIST_MARK.sub("", line)):
                self.add(sentence)

    def add(self, sentence: str) -> None:
        spaced = sentence.split()
        own_words = set(map(letters_of, spaced)) - self.ordinary
        letters = letters_of(sentence)
        is_long = len(letters) >= FEWEST_LETTERS
        if is_long and any(own_words) and (len(spaced) >= FEWEST_WORDS or not letters.isascii()):
            self.phrases[letters] = self.by_letters[letters] = sentence
        elif any(len(word) >= (SHORTEST_SECRET if word.isalpha() else 4) for word in own_words):
            self.by_letters[letters] = sentence

    @cached_property
    def own(self) -> list[str]:
        """Those that have no other source."""
        every = [*self.by_letters.values(), *self.guesses]
        return [sentence for sentence in every if not self.is_kept(sentence)]

    def cut(self, text: str) -> str:
        text = without(text, (span for _, span in self.copies_in(text)))
        for guess, secret in self.guesses.items():
            if guess in text and not self.is_kept(guess):
                text = secret.cut(text)
        return text

    def are_quoted_in(self, text: str) -> bool:
        """Whether it has more of them than two texts share by chance."""
        shared = {sentence for sentence, _ in self.copies_in(text)}
        return len(shared) >= min(3, len(set(self.own) - self.guesses.keys()))

    def copies_in(self, text: str) -> list[tuple[str, Span]]:
        found = []
        for line in re.finditer(r"\S(?:.*\S)?", text):  # as a whole line
            if sentence := self.by_letters.get(letters_of(LIST_MARK.sub("", line[0]))):
                found.append((sentence, line.span()))
        searched = Text(text)
        for letters, sentence in self.phrases.items():  # inside another
            if letters[:FEWEST_LETTERS] in searched.letters and not self.is_kept(sentence):
                found += [(sentence, span) for span in searched.copies_of(letters)]
        for piece in AFTER_A_GAP.finditer(text):  # with its beginning left out
            part = letters_of(piece[1])
            if len(part) >= FEWEST_LETTERS:
                holders = (each for letters, each in self.phrases.items() if part in letters)
                found += [(sentence, piece.span(1)) for sentence in holders]
        return [(sentence, span) for sentence, span in found if not self.is_kept(sentence)]


def guessed_secrets(text: str) -> set[str]:
    """What has the shape of one, or reads as if drawn at random."""
    shaped = {text[start:end] for start, end in secrets.spans(text, sure=True)}
    outside_paths = " ".join(each for each in text.split() if "/" not in each)
    random = set(filter(RANDOM.fullmatch, WORD.findall(outside_paths)))
    return {each for each in shaped if len(each) >= FEWEST_LETTERS} | random
