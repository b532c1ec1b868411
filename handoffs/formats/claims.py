"""What a document asserts that a repository can confirm or deny.

To cite is not to assert. A path or an id may be of another repository, of the past or of what is
still to come, so it is a claim only where the words around it say that it is here now.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, filterfalse

from fleet.repo.anchors import Lookups
from handoffs.formats import assertions
from handoffs.formats.assertions import HEDGE, NEUTRAL, Assertion, Fact, Subject, Topic, pattern
from handoffs.formats.document import Document
from handoffs.formats.passages import Passage, passages

MOST = 200  # of each kind of claim

# By format, the sections that say where things stand, those that list files, and those of doubts
STATE_SECTIONS = {"standard": (0, 1, 2, 11), "extended": (0, 1, 2, 3, 4, 11, 12), "spool": (2,)}
FILE_SECTIONS = {"standard": (2, 8), "extended": (12,), "spool": (1,)}
DOUBT_SECTIONS = {"standard": (10,), "extended": (15,)}

PATH = re.compile(r"`((?:[\w.@+-]{1,100}/){0,20}[\w.@+-]{0,100})(?::\d+(?:-\d+)?|#L[\dL-]+)?`")
FILE = re.compile(
    r"/$|/.*\.[A-Za-z]\w{0,7}$|\.(md|py|ts|tsx|js|go|rs|rb|java|toml|ya?ml|json|sh|sql)$"
)
NAMED_FILE = r"‹((?:[\w.@+-]{1,100}/){1,20}[\w.@+-]{1,100}\.[A-Za-z]\w{0,7})(?::[\d-]+)?›"
WROTE = r"(?:added|created|wrote|written|edited|modified|updated|changed|see|new file)"
FILES_WRITTEN = pattern(
    rf"(?:(?:^|\b(?:i|we|i've|have|and) ){WROTE}:? (?:(?:a|the|new|file|tests?|in) ){{0,4}}"
    r"|\b(?:is|are|lives?) in )((?>(?:‹[^‹›]*›(?:,? and |, )?){1,20}))(?! (?:to|as|in|on|from)\b)"
)
FILE_LISTED = re.compile(NAMED_FILE)
MAY_BE_ABSENT = pattern(
    r"n't\b|\b(?:not|no|never|yet|will|would|should|to (?:be|do|add|write|create|make)|create|write|add"
    r"|new|todo|tbd|plan\w*|propos\w+|future|next|later|needs?|missing|pending|delet\w+|remov\w+|drop\w+"
    r"|revert\w*|discard\w*|renam\w+|moved?|old|former\w*|was|gone|branch|pr|stash\w*|generat\w+|temp\w*"
    r"|if|once|when|goes|upstream)\b"
)
SHA = r"‹?\b((?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,12}|[0-9a-f]{40})\b(?![/-]|\.\w)›?"
COMMIT_MADE = pattern(
    rf"(?:\bcommitted\b[^.;:]{{0,60}}? (?:as|in|at)|\b(?:fix|change|work)\w* (?:is|are) in"
    rf"|(?:^|[(:] ?|\b(?:in|as|my|new|latest|last|first|second) )commits?:?) \(?{SHA}(?! (?:in|of|from|on|to) )"
)
COMMIT_LISTED = re.compile(SHA)
HEX = re.compile(r"[0-9a-f]{7}")
LISTS_COMMITS = pattern(r"\bcommits\b")
MAY_BE_UNFETCHED = pattern(
    r"\b(?:merg\w+|squash\w*|pr|ci|remote|origin|github|fetch\w*|bot|amend\w*|rebas\w+)\b|\w's\b"
)

ITEM = re.compile(r"(?<![\w/.-])[A-Za-z][\w-]{0,30}-[a-z0-9]{1,8}(?:\.\d+)*(?![\w/-])")
STATE = pattern(
    r"(\bnot (?:yet )?|n't (?:yet )?)?\b(?:(closed|done|finished|shipped|completed?)|open|in.progress|blocked)\b"
)
ITEM_CLAUSE_END = re.compile(r";|, and |, but ")

# It spares the reading of passages that cannot be about git.
ABOUT_GIT = re.compile(
    r"branch|clean|dirty|commit|push|head|tip|origin|remote|checked out|staged|modified|local"
    r"|\b(?:on|to) (?:the )?(?:‹|main|master|develop|trunk|\S{1,60}/)|(?:at |@ ?)‹?[0-9a-f]{7}"
)
KIND_OF_PLACE = r"(?:repo(?:sitory)?|clone|worktree|checkout|submodule|fork|tap|project|server|machine|vm|container)"
PLACE_LABEL = pattern(
    r"(?:repo(?:sitory)?|worktree|directory|folder|project|cwd|path): ‹?([\w~./:@-]+)"
)
FOLDER = re.compile(
    r"(?<![\w/.:~])(?:~|\.\.|/[\w.@+-]+)/(?:[\w.@+-]+/)*[\w@+-]+/?(?![\w/@+-]|\.\w)"
)
ANOTHER_PLACE = pattern(
    rf"(?<![\w'’›/-])(?!(?:the|this|my|our|git|local|current|and|in|of|clean|dirty) )([\w'‹›/-]+) {KIND_OF_PLACE}\b"
    r"|\b(?:submodule|elsewhere|over there)\b"
)


@dataclass
class Claims:
    paths: list[str]  # all that are cited, and so watched
    state: list[Assertion] = field(default_factory=list)
    shas: list[str] = field(default_factory=list)  # said to be commits here
    files: list[str] = field(default_factory=list)  # said to be here
    finished: dict[str, bool] = field(default_factory=dict)  # by a possible tracker item's id

    @property
    def lookups(self) -> Lookups:
        """What a probe must find out besides, so that these can be judged."""
        names = [each.branch for each in self.state]
        names += [each.value for each in self.state if each.fact is not Fact.TIP]
        pushes = (Fact.PUSHED, Fact.PUSHED_ONCE, Fact.UNPUSHED)
        pushed = [each.branch for each in self.state if each.fact in pushes]
        return Lookups(
            shas=self.shas,
            files=self.files,
            branches=list(dict.fromkeys(filter(None, names))),
            pushes=list(dict.fromkeys(["", *pushed])) if pushed else [],
        )


def cited_paths(document: Document) -> list[str]:
    found = (path for line in document.scanned.lines for path in PATH.findall(line.prose))
    return list(dict.fromkeys(filter(FILE.search, found)))


def claims(document: Document) -> Claims:
    found = Claims(cited_paths(document))
    sections = {0: document.preface}
    sections |= {number: part.lines + part.extra for number, part in document.parts.items()}
    read = {number: list(passages(lines)) for number, lines in sections.items()}
    for number, section in read.items():
        is_a_plan = number and number == document.structure.resume_plan and document.resume_steps
        if not is_a_plan and number not in DOUBT_SECTIONS.get(document.format, ()):
            expects_state = number in STATE_SECTIONS.get(document.format, ())
            lists_files = number in FILE_SECTIONS.get(document.format, ())
            add_section(found, section, expects_state, lists_files)
    found.state = list(dict.fromkeys(found.state))[:MOST]
    found.shas = list(dict.fromkeys(found.shas))[:MOST]
    found.files = list(dict.fromkeys(found.files))[:MOST]
    found.finished = dict(list(found.finished.items())[:MOST])
    if found.files:
        excused = set(chain.from_iterable(map(said_to_be_absent, chain(*read.values()))))
        found.files = [path for path in found.files if path not in excused]
    return found


def add_section(
    found: Claims, section: list[Passage], expects_state: bool, lists_files: bool
) -> None:
    labelled = ""  # the place that a line such as "Repo: ~/docs" gives to the lines below it
    for passage in section:
        if label := PLACE_LABEL.match(passage.text):
            labelled = label[1]
        state = state_in(passage, expects_state)
        shas, files = commits_in(passage), files_in(passage, lists_files)
        finished = items_in(passage.text)
        if not (state or shas or files or finished) or any(map(is_hedged, passage.above)):
            continue
        found.finished |= finished
        place = next(filter(None, map(place_in, [passage.text, *passage.above])), labelled)
        found.state += [each._replace(place=place) for each in state]
        if not place:
            found.shas += shas
            found.files += files


def is_hedged(title: str) -> bool:
    return bool(HEDGE.search(title)) and not NEUTRAL.fullmatch(title.rstrip(":"))


def place_in(text: str) -> str:
    """The folder or the repository that it speaks of, if any."""
    if folder := FOLDER.search(text):
        return folder[0]
    named = ANOTHER_PLACE.search(text)
    return assertions.unmarked(named[1] or named[0]) if named else ""


def state_in(passage: Passage, expects_state: bool) -> list[Assertion]:
    if not ABOUT_GIT.search(passage.text.lower()):
        return []
    # What it stands under says whom a bare "pushed" or "clean" is about.
    subject = Subject(Topic.NONE if expects_state else Topic.OTHER)
    titles = [title for title in passage.above if not NEUTRAL.fullmatch(title.rstrip(":"))]
    for title in titles:
        subject = subject_after(title, subject)
    is_on_something_else = bool(titles) and subject.topic is Topic.OTHER
    return list(assertions.Reader(subject, is_on_something_else).read(passage.text))


@lru_cache(maxsize=16)  # every item of a list asks
def subject_after(title: str, subject: Subject) -> Subject:
    reader = assertions.Reader(subject)
    list(reader.read(title))
    return reader.subject._replace(branch=reader.last_named)


def said_to_be_absent(passage: Passage) -> list[str]:
    """The files of which it says that they are still to come, gone, or on another branch."""
    named: list[str] = FILE_LISTED.findall(passage.text)
    if not named or not MAY_BE_ABSENT.search(without_names([*passage.above, passage.text])):
        return []
    written = files_in(passage, lists_files=False)
    return [name for name in named if name not in written]


def without_names(texts: list[str]) -> str:
    return re.sub(r"‹[^‹›]*›", "", " ".join(texts))


def plain_sentences(text: str) -> Iterator[str]:
    """Each up to where a condition, a plan or hearsay begins."""
    for sentence in assertions.sentences(text):
        hedge = HEDGE.search(sentence)
        yield sentence[: hedge.start()] if hedge else sentence


def commits_in(passage: Passage) -> list[str]:
    if not HEX.search(passage.text) or any(map(MAY_BE_UNFETCHED.search, passage.above)):
        return []
    listed = COMMIT_LISTED.match(passage.text)
    if listed and any(map(LISTS_COMMITS.search, passage.above)):
        return [] if MAY_BE_UNFETCHED.search(passage.text) else [listed[1]]
    own = filterfalse(MAY_BE_UNFETCHED.search, assertions.sentences(passage.text))
    return [sha for each in plain_sentences(". ".join(own)) for sha in COMMIT_MADE.findall(each)]


def files_in(passage: Passage, lists_files: bool) -> list[str]:
    if not FILE_LISTED.search(passage.text):
        return []
    listed = FILE_LISTED.match(passage.text) if lists_files else None
    found = [listed[1]] if listed else []
    for sentence in plain_sentences(passage.text):
        if not MAY_BE_ABSENT.search(without_names([sentence]).lower().replace("new ", "")):
            found += FILE_LISTED.findall(" ".join(FILES_WRITTEN.findall(sentence)))
    return found


def items_in(text: str) -> dict[str, bool]:
    finished: dict[str, bool] = {}
    if "-" not in text or not ITEM.search(text) or not STATE.search(text):
        return finished
    for sentence in plain_sentences(text):
        for clause in ITEM_CLAUSE_END.split(sentence):
            states = {bool(done) != bool(negated) for negated, done in STATE.findall(clause)}
            if len(states) == 1:  # a clause that says both, or neither, is no claim
                finished |= dict.fromkeys(ITEM.findall(clause), states.pop())
    return finished
