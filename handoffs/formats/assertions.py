"""What a passage says is so of the repository now, in ordinary English.

A sentence is cut into clauses, and a clause counts only if all of it is understood: a subject
that we know, or the one before it, and then a predicate that we know. So what is negated, past,
planned or conditional is never misread. It is not read at all.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple


class Fact(Enum):
    ON_BRANCH = auto()
    ON_NAME = auto()  # "I am on `x`" is about a branch only if there is one of that name
    BRANCH_LISTED = auto()  # "Branch: x" is the current one only if no other is listed
    TIP = auto()
    CLEAN = auto()
    COMMITTED = auto()  # which an untracked file of someone else's does not deny
    DIRTY = auto()
    PUSHED = auto()
    PUSHED_ONCE = auto()  # which later commits do not deny
    UNPUSHED = auto()


class Assertion(NamedTuple):
    fact: Fact
    value: str = ""  # a branch's name or a commit's id
    branch: str = ""  # which it is about, if not the current one
    place: str = ""  # the folder or the repository that it is about, if it names one


class Topic(Enum):
    NONE = auto()  # nothing has been named, where the state of the work is expected
    WRITER = auto()
    TREE = auto()
    ALL = auto()
    BRANCH = auto()
    HEAD = auto()
    OTHER = auto()


class Subject(NamedTuple):
    topic: Topic
    branch: str = ""


def pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


LONGEST_CLAUSE = 160
TRUNK = r"main|master|develop|trunk"
NAME = rf"(?:‹[\w./+@-]+›|{TRUNK}|[\w.-]+/[\w./-]+)"
SHA = r"(?:commit )?‹?(?P<sha>(?=[a-f]*\d)[0-9a-f]{7,40})›?(?: ‹›)?"
OURS = r"(?:(?:the|my|our|this) )?"
WORK = r"(?:changes|work|commits|edits|files|code)"
REMOTE = r"(?:(?:the|its) )?(?:‹?(?:origin|upstream)(?:/(?P<target>[\w./-]+))?›?|remote(?: branch)?|github|gitlab)"
TO_REMOTE = (
    rf"(?: up)?(?: (?:to|on) (?:{REMOTE}|(?:the )?(?:branch )?(?P<onto>{NAME})|the (?:pr|branch)))?"
)
AT_SHA = rf"(?: ?(?:at|@) ?(?:HEAD )?{SHA})?"
TREE = r"(?:git )?(?:work(?:ing)?[ -]?(?:tree|directory|dir|copy)|tree|workspace|checkout)"
CHANGES = r"(?:uncommitted|unstaged|local|pending|outstanding|modified|dirty)"
SOME = r"(?:some|several|a few|an?|one|two|three|four|five|[1-9]\d*)"

SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) ")
CLAUSE_END = pattern(
    r"(: |:$|, but |[,;] |[()]| [—–·|-] |—| -- |(?:^| )(?:and|but|so|with(?= (?:an?|no|nothing|all|everything|HEAD)\b)) )"
)
ANSWERED = pattern(r"(?:^|(?<=[,;] ))([\w ]{3,30})\??: (yes|no|none|nothing|0)(?=$|[,;(]| [(—–-])")
# Commas and "and" that end no clause
NONE_OF = pattern(r"\b(no (?:staged|unstaged|modified|untracked)), (\w+),? or ")
BOTH_SIDES = pattern(r"\blocal (?:branch )?and (?=(?:the )?(?:remote|origin) )")
FILLER = pattern(
    r"^(?:(?:i |i've |i have )?(?:verified|confirmed|checked)(?: that)? |note that |and |with (?=an? |no |nothing|all |everything)|as of now )"
    r"|\b(?:right now|at the moment|currently|now|still|already|also|fully|completely|safely"
    r"|successfully|yet|again|too|as well|locally)\b"
)
# After one of these, the rest of the sentence is not the writer's word on how things are.
HEDGE = pattern(
    r"^(?:in|on|for|with|at|as of|from|under|over|inside|per|according)\b|'ll\b|(?<![\w‹/.-])(?:if|when(?:ever)?|once"
    r"|until|unless|after(?:wards)?|before|whether|that|where|while|then|assum\w+|suppose|ensur\w+|sure"
    r"|check|verify|confirm|expect\w*|requir\w+|should|must|will|would|could|may|might|sa(?:id|ys?)"
    r"|told|claim\w*|report(?:s|ed)|assert\w*|think|thought|believe|probably|maybe|hope\w*|want\w*"
    r"|earlier|previous\w*|initial\w*|original\w*|yesterday|start(?:ed|ing)?|goal|criteria|scenario"
    r"|repro\w*|example|e\.g|case|means|todo|plan(?:ned)?|steps|wrong\w*|false|untrue|unverified"
    r"|\w*conditions?|invariants?|checklist|definition)(?![\w›/]|\.\w\w)"
)
# One of these takes back the clause before it.
RESERVATION = pattern(
    r"(?:except|apart|aside|other than|besides|save|bar|modulo|ignoring|excluding|only(?! just)|if|unless"
    r"|when|once|until|or|i (?:think|believe|hope)|probably|according|as (?:of|far as)|per"
    r"|not (?:checked|verified|counting)|unverified|at least|(?:he|she|they|\w+) (?:said|says))\b"
)
# A label that changes nothing about what follows it
NEUTRAL = pattern(
    r"(?:(?:the|this|current|final|git|repo|repository|local|branch|push|sync|vcs|overall|of|status|state"
    r"|summary|position|note|result|remote|upstream|code|work|version control|source control|here"
    r"|where (?:things|it|we|i) stands?|actual|artifacts?|environment|progress|handoff|snapshot|session|at|and|verified|important|tl;dr|now)\b[ /]*)*"
)

SUBJECTS = [
    (Topic.WRITER, pattern(r"(?:i|we|you)(?:'m|'re|'ve)?")),
    (Topic.TREE, pattern(rf"{OURS}(?:(?:local )?{TREE}(?: status| state)?|repo(?:sitory)?|git status)")),
    (Topic.HEAD, pattern(rf"(?:its |{OURS})(?:current |local |branch )?(?:(?:head|tip)(?: commit| sha)?|(?:latest|last|current|newest|most recent) commit)(?: (?:of|on) (?P<name>{NAME}))?")),
    (Topic.ALL, pattern(rf"everything(?:'s)?|it's all|(?:all|both)(?: of)? {OURS}(?:\w+ )?{WORK}|every (?:change|commit)|all(?: of it)?|(?:my|our) (?:{SOME} )?{WORK}|changes|{OURS}work")),
    (Topic.BRANCH, pattern(rf"{OURS}(?:(?:current|feature|local|working|active|git) )?branch(?: ?/ ?tip)?(?: (?P<name>{NAME}))?")),
    (Topic.BRANCH, pattern(rf"(?:the |local )?(?P<name>{NAME})(?: branch)?")),
]  # fmt: skip
VERB = pattern(
    r"(?: (?:=|(?:is|are|am|has|have|been|remains?|sits|stands|shows|reports|all|both)\b))*(?: |$)"
)
CURRENT = pattern(r"\b(?:current|active|working) branch\b|^checked out$")
BARE_BRANCH = pattern(rf"(?P<name>‹[\w./+@-]+›|[\w./-]+){AT_SHA}")
NO_NAME = pattern(
    r"n/a|none|no|same|unknown|unchanged|detached|head|tbd|new|merged|deleted|clean|-+"
)
IS_NOT_CURRENT = pattern(
    r"\b(?:merged|deleted|not checked out|to be|abandoned|closed|old)\b|\w's\b"
)
OWNED = pattern(r"\w's\b|‹|#\d")
COLUMN_TITLE = re.compile(r"[A-Z][a-z]+|[A-Z]+")
ON_BRANCH = pattern(
    r"(?:(?:back |working |sitting |checked out |left )?on|(?:switched|moved)(?: back)? to|checked out)"
    rf" (?:the )?(?:(?:feature |local |git )?branch (?P<named>\S+)|(?P<name>{NAME})(?P<word> branch)?){AT_SHA}"
)
SURELY_A_BRANCH = pattern(
    rf"(?:{TRUNK})$|(?:feat|feature|fix|bugfix|hotfix|chore|refactor)/[\w/-]+$"
)
AT_COMMIT = pattern(
    rf"(?:(?:points (?:at|to)|detached at|at|on|@) )?{SHA}(?: on (?:branch )?(?P<name>{NAME}))?"
)
ALL_DONE = pattern(
    rf"(?P<verb>committed|pushed) (?:everything|it all|all {OURS}(?:\w+ )?{WORK}|{OURS}branch){TO_REMOTE}"
)
IS_PUSHED = pattern(rf"(?:force-)?pushed{TO_REMOTE}{AT_SHA}")
IS_COMMITTED = pattern(rf"(?:committed|checked in)(?: (?:to|on) (?:branch )?{NAME})?")
IS_IN_SYNC = pattern(
    rf"(?:(?:up[ -]to[ -]date|in sync|synced|level|even) (?:with|to)|matches|on) {REMOTE}"
)
# These need no subject.
STATEMENTS = {
    Fact.CLEAN: pattern(rf"(?:an? |on a )?clean (?:{TREE}|git status)|left the (?:repo|repository|{TREE}) (?:clean|in a clean state)|nothing to commit|no untracked files or {CHANGES} changes"),
    Fact.COMMITTED: pattern(rf"(?:no|zero) (?:\w+ or ){{0,2}}(?:uncommitted|unstaged|dirty|modified)(?: or \w+)?(?: {WORK}| modifications)?(?: remains?| left)?(?: in the {TREE})?|no (?:local|pending) (?:changes|modifications)|nothing (?:is |remains )?(?:left )?(?:uncommitted|to commit)"),
    Fact.DIRTY: pattern(rf"(?:{SOME} )?(?:uncommitted|unstaged) (?:changes?|edits?|work|files?)(?: (?:in|to) (?:‹[^›]*›|the {TREE}))?|(?:an? )?dirty {TREE}"),
    Fact.PUSHED: pattern(rf"(?:no|zero) (?:unpushed|local-only)(?: {WORK})?|nothing (?:is |remains )?(?:left )?(?:unpushed|to push)|(?:local/)?{REMOTE} (?:is|are) (?:up[ -]to[ -]date|in sync)"),
    Fact.UNPUSHED: pattern(rf"(?:{SOME} )?unpushed commits?|{SOME} commits? (?:ahead of {REMOTE}|(?:is |are )?(?:not pushed|unpushed))"),
}  # fmt: skip
THERE_IS = pattern(r"^there(?:'s| is| are) ")
IS_CLEAN = pattern(r"clean|in a clean state")
IS_DIRTY = pattern(r"dirty|not clean")
IS_UNPUSHED = pattern(rf"(?:not|never) (?:been )?pushed{TO_REMOTE}|unpushed|local[ -]only")


def unmarked(name: str | None) -> str:
    return (name or "").strip("‹›")


def sentences(text: str) -> list[str]:
    """Those that are no questions."""
    return [each.rstrip(".!") for each in SENTENCE_END.split(text) if not each.endswith("?")]


def as_statement(answered: re.Match[str]) -> str:
    """From "Pushed: yes" and "Uncommitted files: none"."""
    label, answer = answered[1], answered[2].lower()
    if answer == "yes":
        return f"the branch is {label}" if label.lower() == "pushed" else label
    return f"not {label}" if label.lower() in ("pushed", "clean") else f"no {label}"


class Reader:
    """Reads one passage. A clause with no subject has that of the clause before."""

    def __init__(self, subject: Subject, is_on_something_else: bool = False) -> None:
        self.subject = subject
        self.is_on_something_else = is_on_something_else  # so "HEAD: ..." may be that thing's
        self.expects_state = subject.topic is not Topic.OTHER
        self.last_named = subject.branch  # what "the branch" would mean
        self.label = ""  # the clause before, if a colon ended it

    def read(self, text: str) -> Iterator[Assertion]:
        for sentence in sentences(text):
            sentence = sentence.replace("n't ", " not ")
            sentence = BOTH_SIDES.sub("local/", NONE_OF.sub(r"\1 or \2 or ", sentence))
            yield from self.read_sentence(ANSWERED.sub(as_statement, sentence))

    def read_sentence(self, sentence: str) -> list[Assertion]:
        pieces = [*CLAUSE_END.split(sentence), ""]
        found: list[Assertion] = []
        latest: list[Assertion] = []  # which the next clause may yet take back
        before = self.label = ""
        is_a_setting = False  # as in "On `main`, the test fails"
        for written, after in zip(pieces[::2], pieces[1::2], strict=True):
            clause = " ".join(FILLER.sub("", written.strip()).split())
            if clause:
                said = self.read_clause(clause) if len(clause) <= LONGEST_CLAUSE else None
                is_an_exception = not said and (before == " but " or is_a_setting)
                if not is_an_exception and not RESERVATION.match(clause):
                    found += latest
                latest = said or []
                is_a_setting = written.lower().startswith("on ") and after == ", "
                self.label = clause if after.startswith(":") else ""
                if said is None:
                    self.subject = Subject(Topic.OTHER)
                    self.note_names(clause)
                    names_someone_else = self.label and (
                        clause.count(" ") < 2 or OWNED.search(clause)
                    )
                    if names_someone_else or HEDGE.search(clause):
                        break
            before = after
        if IS_NOT_CURRENT.search(sentence):
            return [each for each in found + latest if each.fact is not Fact.BRANCH_LISTED]
        return found + latest

    def note_names(self, clause: str) -> None:
        if named := re.findall(r"branch(?:es)? ‹([^‹›]+)›|‹([\w-]+/[\w/-]+)›", clause):
            self.last_named = "".join(named[-1])
        elif re.search(r"(?:\w's|\bhis|\bher|\btheir|other|old) (?:\w+ )?branch", clause):
            self.last_named = "?"

    def read_clause(self, clause: str) -> list[Assertion] | None:
        """None if it is not understood."""
        if self.label and (said := self.read_value(clause)):
            return said
        if stated := THERE_IS.match(clause):
            return self.read_statement(clause[stated.end() :], Subject(Topic.TREE))
        if self.subject.topic is not Topic.OTHER:
            if said := self.read_predicate(clause, self.subject):
                return said
        elif self.expects_state and not self.last_named and not self.label:
            said = self.read_statement(clause, Subject(Topic.NONE))
            if said and said[0].fact in (Fact.CLEAN, Fact.COMMITTED, Fact.PUSHED):
                return said
        for topic, opening in SUBJECTS:
            named = opening.match(clause)
            verb = VERB.match(clause, named.end()) if named else None
            if not named or not verb:
                continue
            branch = unmarked(named.groupdict().get("name"))
            if topic in (Topic.BRANCH, Topic.HEAD) and not CURRENT.search(named[0]):
                self.last_named = branch = branch or self.last_named
            self.subject = Subject(topic, branch)
            predicate = clause[verb.end() :]
            if CURRENT.search(named[0]) and (name := BARE_BRANCH.fullmatch(predicate)):
                return self.read_predicate(predicate, self.subject) or self.is_on(
                    Fact.ON_BRANCH, name["name"], name["sha"]
                )
            if not predicate:
                return None if self.is_on_something_else and not branch else []
            return self.read_predicate(predicate, self.subject)
        return [] if NEUTRAL.fullmatch(clause) or CURRENT.search(clause) else None

    def read_value(self, clause: str) -> list[Assertion] | None:
        """What follows "Branch:"."""
        name = BARE_BRANCH.fullmatch(clause)
        if not name or self.read_predicate(clause, Subject(Topic.BRANCH)):
            return None
        if CURRENT.search(self.label):
            return self.is_on(Fact.ON_BRANCH, name["name"], name["sha"])
        if self.expects_state and self.label.lower().replace(" ", "") in ("branch", "branch/tip"):
            return self.is_on(Fact.BRANCH_LISTED, name["name"], name["sha"])
        return None

    def is_on(self, fact: Fact, name: str, sha: str | None) -> list[Assertion] | None:
        name = unmarked(name)
        if NO_NAME.fullmatch(name) or COLUMN_TITLE.fullmatch(name):
            return None
        if fact is Fact.ON_NAME and (sha or SURELY_A_BRANCH.match(name)):
            fact = Fact.ON_BRANCH
        self.last_named = name
        self.subject = Subject(Topic.BRANCH, name)
        return [Assertion(fact, name), *([Assertion(Fact.TIP, sha.lower(), name)] if sha else [])]

    def read_statement(self, text: str, subject: Subject) -> list[Assertion] | None:
        for fact, statement in STATEMENTS.items():
            if statement.fullmatch(text):
                return [Assertion(fact, branch=subject.branch)]
        return None

    def read_predicate(self, text: str, subject: Subject) -> list[Assertion] | None:
        topic, branch = subject
        text = re.sub(r"(?i)^(?:it's|(?:it |which )?(?:is|are|has|have))(?: been)? ", "", text)
        if said := self.read_statement(text, subject):
            return said
        if (at := AT_COMMIT.fullmatch(text)) and topic is not Topic.ALL:
            if topic is Topic.HEAD and at["name"] and not branch:
                return self.is_on(Fact.ON_BRANCH, at["name"], at["sha"])
            is_placed = topic is not Topic.NONE and text.lower().startswith(("at ", "@", "points "))
            if topic is Topic.HEAD or is_placed:
                return [Assertion(Fact.TIP, at["sha"].lower(), branch)]
        can_be_on_one = topic in (Topic.NONE, Topic.WRITER, Topic.TREE, Topic.HEAD) and not branch
        if can_be_on_one and (on := ON_BRANCH.fullmatch(text)):
            fact = Fact.ON_BRANCH if on["named"] or on["word"] else Fact.ON_NAME
            return self.is_on(fact, on["named"] or on["name"], on["sha"])
        if branch and text.lower() in ("checked out", "the current branch"):
            return [Assertion(Fact.ON_NAME, branch)]
        if topic is not Topic.WRITER and IS_CLEAN.fullmatch(text):
            return [Assertion(Fact.CLEAN, branch=branch)] if topic is not Topic.ALL else None
        if topic is Topic.TREE and IS_DIRTY.fullmatch(text):
            return [Assertion(Fact.DIRTY)]
        return self.read_progress(text, subject)

    def read_progress(self, text: str, subject: Subject) -> list[Assertion] | None:
        """How far the work has gone: into commits, and to the remote."""
        topic, branch = subject
        is_whole = topic in (Topic.ALL, Topic.BRANCH, Topic.TREE, Topic.HEAD)
        if done := ALL_DONE.fullmatch(text):
            self.subject = Subject(Topic.ALL, branch)
            fact = Fact.PUSHED if done["verb"].lower() == "pushed" else Fact.COMMITTED
            return [Assertion(fact, branch=self.last_named)]
        if IS_COMMITTED.fullmatch(text):
            return [Assertion(Fact.COMMITTED, branch=branch)] if topic is Topic.ALL else []
        if pushed := IS_PUSHED.fullmatch(text):
            about = branch or pushed["target"] or unmarked(pushed["onto"])
            return [Assertion(Fact.PUSHED if is_whole else Fact.PUSHED_ONCE, branch=about)]
        if synced := IS_IN_SYNC.fullmatch(text):
            # A feature that is "up to date with origin/main" has only been rebased.
            if synced["target"] and branch and synced["target"] != branch:
                return []
            return [Assertion(Fact.PUSHED, branch=branch or synced["target"] or "")]
        if IS_UNPUSHED.fullmatch(text) and topic is not Topic.WRITER:
            return [Assertion(Fact.UNPUSHED, branch=branch)]
        return None
