"""What a document asserts that a repository can confirm or deny."""

import re
from typing import NamedTuple

from handoffs.formats.document import Document

SHA = re.compile(r"(?<![\w/.-])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}(?![\w/-])")
PATH = re.compile(r"`((?:[\w.@+-]{1,100}/){0,20}[\w.@+-]{0,100})(?::\d+(?:-\d+)?)?`")
FILE = re.compile(r"/$|/.*\.\w{1,8}$|\.(md|py|ts|tsx|js|go|rs|rb|java|toml|ya?ml|json|sh|sql)$")
ITEM = re.compile(r"(?<![\w/.-])[A-Za-z][\w-]{0,30}-[a-z0-9]{1,8}(?:\.\d+)*(?![\w/-])")
STATE = re.compile(
    r"(?i)\b(not (?:yet )?)?(?:(closed|done|finished|shipped|completed?)|open|in.progress|blocked)\b"
)
MOST = 200


class Claims(NamedTuple):
    branch: str
    tip: str
    shas: list[str]
    paths: list[str]
    finished: dict[str, bool]  # by the id of a possible tracker item


def claims(document: Document) -> Claims:
    shas: dict[str, None] = {}
    paths: dict[str, None] = {}
    finished: dict[str, bool] = {}
    for line in document.scanned.lines:
        shas |= dict.fromkeys(SHA.findall(line.prose))
        paths |= dict.fromkeys(path for path in PATH.findall(line.prose) if FILE.search(path))
        for clause in re.split(r";|\. |, and ", line.prose):
            states = {bool(done) != bool(negated) for negated, done in STATE.findall(clause)}
            if len(states) == 1:  # a clause that says both is no claim
                finished |= dict.fromkeys(ITEM.findall(clause), states.pop())
    branch, tip = document.position
    return Claims(branch, tip, list(shas)[:MOST], list(paths)[:MOST], finished)
