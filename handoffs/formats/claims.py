"""What a document asserts that a repository can confirm or deny."""

import re
from itertools import islice
from typing import NamedTuple

from handoffs.formats.document import Document

SHA = re.compile(r"(?<![\w/.-])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}(?![\w/-])")
PATH = re.compile(r"`((?:[\w.@+-]{1,100}/){0,20}[\w.@+-]{0,100})(?::\d+(?:-\d+)?)?`")
FILE = re.compile(r"/$|/.*\.\w{1,8}$|\.(md|py|ts|tsx|js|go|rs|rb|java|toml|ya?ml|json|sh|sql)$")
ITEM = re.compile(r"(?<![\w/.-])[A-Za-z][\w-]{0,30}-[a-z0-9]{1,8}(?:\.\d+)*(?![\w/-])")
STATE = re.compile(
    r"(?i)\b(not (?:yet )?)?(?:(closed|done|finished|shipped|completed?)|open|in.progress|blocked)\b"
)
CLAUSE_END = re.compile(r";|\. |, and ")
MOST = 200  # commit ids that are looked up, and missing paths that are reported one by one


class Claims(NamedTuple):
    branch: str
    tip: str
    shas: list[str]
    paths: list[str]
    finished: dict[str, bool]  # by the id of a possible tracker item


def claims(document: Document) -> Claims:
    shas: list[str] = []
    paths: list[str] = []
    finished: dict[str, bool] = {}
    for prose in filter(None, (line.prose for line in document.scanned.lines)):
        shas += SHA.findall(prose)
        paths += [path for path in PATH.findall(prose) if FILE.search(path)]
        for clause in CLAUSE_END.split(prose):
            states = {bool(done) != bool(negated) for negated, done in STATE.findall(clause)}
            if len(states) == 1:  # a clause that says both, or neither, is no claim
                finished |= dict.fromkeys(ITEM.findall(clause), states.pop())
    branch, tip = document.position
    first_items = dict(islice(finished.items(), MOST))
    return Claims(
        branch, tip, list(dict.fromkeys(shas))[:MOST], list(dict.fromkeys(paths)), first_items
    )
