"""Knowing a purged secret when it comes again, in any letter case, without keeping it.

A fingerprint is a salted digest, with the secret's outline: where it has a letter or a digit, and
where another sign. Only the stretches of a text that have that outline need to be digested.
"""

import hashlib
import html
import json
import os
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from fleet.terminal.secrets.values import Span

AS_OUTLINE = bytes(ord("a" if code < 128 and chr(code).isalnum() else ".") for code in range(256))


class Fingerprint(NamedTuple):
    outline: str
    salt: str
    digest: str


def folded(text: str) -> str:
    """In small letters, and as long as it was."""
    lowered = text.lower()
    return lowered if len(lowered) == len(text) else "".join(each.lower()[0] for each in text)


def spellings(secret: str) -> set[str]:
    """As it is, and as a page, JSON and an address have it. In small letters."""
    escaped = (html.escape(secret), json.dumps(secret)[1:-1], quote(secret, "", errors="replace"))
    return set(map(folded, (secret, *escaped)))


def outline_of(text: str) -> str:
    return text.encode("ascii", "replace").translate(AS_OUTLINE).decode()


def digest_of(text: str, salt: str) -> str:
    return hashlib.blake2s((salt + text).encode(errors="replace"), digest_size=16).hexdigest()


def of(secret: str) -> list[Fingerprint]:
    salts = {spelling: os.urandom(8).hex() for spelling in spellings(secret)}
    return [
        Fingerprint(outline_of(text), salt, digest_of(text, salt)) for text, salt in salts.items()
    ]


def spans(text: str, fingerprints: tuple[Fingerprint, ...]) -> Iterator[Span]:
    lowered = folded(text)
    outlined = outline_of(lowered)
    for outline, salt, digest in fingerprints:
        start = outlined.find(outline)
        while start >= 0:
            end = start + len(outline)
            if digest_of(lowered[start:end], salt) == digest:
                yield start, end
            start = outlined.find(outline, start + 1)
