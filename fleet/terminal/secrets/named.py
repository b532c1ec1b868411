"""Secrets that follow their name: `DB_PASS=…`, `"apiKey": "…"`, `--token …`."""

import re
from collections.abc import Container, Iterator
from enum import Enum, auto
from functools import cache, lru_cache
from typing import NamedTuple

from fleet.terminal.secrets import values
from fleet.terminal.secrets.values import JUDGED, Span


class Holds(Enum):
    """What a name says of its value."""

    PASSWORD = auto()  # which may be any word
    TOKEN = auto()  # which a machine made
    PERHAPS = auto()  # as `key` does: the value must speak for itself


# What stands between a name and its value. Each is a group, which tells how it was written.
LINK = r"""
    (?P<rest>[a-z0-9_.-]{0,30}+)
    (?: (?P<pair> \\?["']?,?\s{1,40}+\\?["']?value\\?["']?[ ]?[:=][ ]? )
      | (?P<sign> \\{0,3}["'`]?\]?\*{0,2} (?:[ ]?:[ ]?(?:str|string|&str))?[ \t]{0,60}+
                  (?:=>|[:?]=|=(?!=|~[ ])|:(?!:)|：) (?:\*\*(?=[ ]))?[ \t]{0,60}+ (?:!{1,2}[a-z]{1,12}[ ])?
                  (?:[|>]-?\r?\n[ ]{1,40}+)? )
      | (?P<cell> `?[ ]{1,60}+[|│][ ]{1,60}+(?=\S{1,200}+[ ]{1,60}+[|│]) )
      | (?P<tag> >(?=[^<\n]{1,500}+</) )
      | (?P<comma> ["'],[ ]?(?=["']) )
      | (?P<call> \((?=["']) )
      | (?P<space> (?:[ ](?:is|for)\b(?:[^:\n]{0,40}+:)?)?[ \t]{1,60}+ (?=["'`]|(?=\w)[^\s\d"=]{0,40}+\d) )
    )
"""
# Each opens with plain letters, which are found many times faster than a choice between them.
STEMS = (
    "pass",
    "pw",
    "secret",
    "token",
    "key",
    "auth",
    "cred",
    "sig",
    "psk",
    "salt",
    "_pat",
    "_pin",
)
# Loosely, how each of the links above begins
LINK_CLUE = r"""[a-z0-9_.-]*(?:[\\"'`\]*,]*[^!-~]*(?:[:?=>|(\\"'`]|\xef\xbc\x9a|\xe2\x94\x82|value)|[ \t]+(?:is|for|[^ ]*[\d\x80-\xff]))"""
STEMS_BY_CLUE = {stem + LINK_CLUE: stem for stem in STEMS}
FLAG = re.compile(r"--(?P<name>[a-z][a-z-]{1,40}+)[ ]{1,4}(?:\\\r?\n[ ]{0,40})?(?=[^\s-])")
FLAG_CLUE = "--[a-z][a-z-]+ "
CLUES = (*STEMS_BY_CLUE, FLAG_CLUE)
WORDS_AFTER_A_FLAG = ("to", "is", "flag", "option", "and", "or", "for", "in")
REVERSED_NAME = re.compile(r"[\w.-]{0,60}", re.ASCII)

# Of a name in small letters, with its words apart
AFTERTHOUGHT = (
    r"(?: (?:base|data|value|b|\d+|plain|raw|old|new|prod|production|staging|dev|live))*$"
)
PASSWORD = re.compile(
    r"(?:pass ?(?:word|wd|phrase|code)|\w (?:pass|pwd?)|(?:card|sim|user|admin|hsm|pkcs 11) pin|(?:db|require|ssh|store|key|root|user)pass"
    rf"|\bpsk|rootpw|masterauth|secret(?: ?(?:access ?)?key)?){AFTERTHOUGHT}"
)
TOKEN = re.compile(
    r"(?:token|credentials?|\w (?:auth|pat)|(?:api|access|private|account|app|client|encryption|signing|auth"
    rf"|master|licen[sc]e|subscription|shared|service|role|admin|deploy) ?key){AFTERTHOUGHT}"
)
PERHAPS = re.compile(
    r"(?:\b(?:key|pass|pwd?|auth|creds?|sig|signature|salt)\b"
    r"|password|secret|token)(?!.* (?:ids?|file|path|dir|name|url|uri|sha|hash|digest|arn|ref)$)"
)
NOT_OURS_TO_HIDE = re.compile(r"\b(?:public|pub|publishable|page|cache|idempotency|primary) ")
LINE_OPENING = re.compile(r"(?:^|\n|\\n)[\s\d→:>+#-]*(?:export )?$")
PHRASE = re.compile(r"[a-z]+(?: [a-z0-9]+){2,12}(?=\r?\n|$)")
LINE_OF_CODE = re.compile(
    r"""[&*]?[A-Za-z_]\w*(?:\.[A-Za-z_]+)*(?:[,;]|[(\[{]|[(\[](?!\d+\))[\w"'.,=()\[\]-]*[)\]][,;]?)
    | [a-z_]+(?:\.[A-Za-z_]+)+ | [A-Za-z_]*(?i:pass|pw|secret)[A-Za-z_]*""",
    re.VERBOSE,
)
BETWEEN_TWO_STRINGS = re.compile(r"[,)+]?(?: |$)|\+[\w.()]+\+$|\)[,;.)]")
LOOKUP = re.compile(r"(?:os|process|settings|config|env|self)[.(\[]")
JOINED_WORDS = re.compile(r"[a-z]\d?[_A-Z][A-Za-z]\D*$")
MIXED = re.compile(r"(?=.*\d)(?=.*[a-z]).+[A-Z]")
ENCODED = re.compile(r"[\w+/=%.-]{16,}")
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}")
# By the sign before or after the name
FIELDS = {sign: re.compile(rf"[^\s{end}]*+") for sign, end in ("?&", "&&", ";;", '",')}
LINE_END = re.compile(r"[ \t]{0,40}(?:\r?\n|\\n|$|#)")


def spans(text: str, lowered: str, clues: Container[str], sure: bool) -> Iterator[Span]:
    for clue in filter(clues.__contains__, STEMS_BY_CLUE):
        pattern = link_after(STEMS_BY_CLUE[clue])
        link = pattern.search(lowered)
        while link:
            span = value_after(text, link, sure)
            if span:
                yield span
            link = pattern.search(lowered, span[1] if span else link.end("rest"))
    flag = FLAG.search(lowered) if FLAG_CLUE in clues else None
    while flag:
        position = flag.end()
        holds = what_it_holds(flag["name"])
        if holds:
            start, end = values.argument_at(text[position : position + JUDGED], 0)
            value = text[position + start : position + end]
            is_prose = value.isupper() or value in WORDS_AFTER_A_FLAG
            if is_secret(value, holds, sure, is_literal=not sure and not is_prose):
                start, position = values.argument_at(text, position)
                yield start, position
        flag = FLAG.search(lowered, position)


@cache
def link_after(stem: str) -> re.Pattern[str]:
    return re.compile(stem + LINK, re.VERBOSE)


@lru_cache(maxsize=4096)
def what_it_holds(name: str) -> Holds | None:
    words = " ".join(values.CHUNK.findall(name)).lower()
    if NOT_OURS_TO_HIDE.search(words) or words.startswith(("no ", "ask ")):
        return None
    if PASSWORD.search(words):
        return Holds.PASSWORD
    if TOKEN.search(words):
        return Holds.TOKEN
    return Holds.PERHAPS if PERHAPS.search(words) else None


def value_after(text: str, link: re.Match[str], sure: bool) -> Span | None:
    before = text[max(0, link.start() - 80) : link.start()]
    opening = REVERSED_NAME.match(before[::-1])
    assert opening  # it may be empty
    name = text[link.start() - opening.end() : link.end("rest")]
    holds = what_it_holds(name)
    if not holds:
        return None
    setting = Setting(text, link, before[: len(before) - opening.end()], name, holds, sure)
    if link["comma"] and not (setting.is_variable or name.startswith("--")):
        return None  # two words in a list
    if link["call"] and not name.rpartition(".")[2].startswith(("set", "with")):
        return None  # it looks one up, or asks for it
    if link["tag"]:
        return setting.enclosed((link.end(), text.index("</", link.end())))
    quoted = values.quoted_at(text, link.end())
    return setting.enclosed(quoted) if quoted else setting.bare()


class Setting(NamedTuple):
    """A name that may be a secret's, and what stands round it."""

    text: str
    link: re.Match[str]
    before: str
    name: str
    holds: Holds
    sure: bool

    @property
    def is_variable(self) -> bool:
        return self.name.isupper()

    @property
    def sign(self) -> str:
        return self.link["sign"] or ""

    def enclosed(self, span: Span) -> Span | None:
        value = self.text[span[0] : span[1]]
        if BETWEEN_TWO_STRINGS.match(value):
            return None
        if self.link["comma"] and re.fullmatch(r"[A-Z_\d]+|-.*", value):
            return None  # the next name in a list
        is_cited = self.text[span[0] - 1] == "`"
        is_literal = not is_cited and (not self.link["space"] or self.name == "PASSWORD")
        return span if self.is_secret(value, is_literal) else None

    def bare(self) -> Span | None:
        """With no quotes it may as well be code, or the rest of a sentence."""
        text = self.text
        start, end = self.unquoted(limit=self.link.end() + JUDGED)
        written = text[start:end]
        value = written.rstrip(values.CLOSERS)
        is_assigned = self.sign == "=" and (self.is_variable or self.name.startswith("-"))
        opens_a_line = bool(self.sign and LINE_OPENING.search(self.before))
        is_the_line = opens_a_line and bool(LINE_END.match(text, end))
        if opens_a_line and self.holds is Holds.PASSWORD and not self.sure:
            # In a file of settings, a password is the rest of its line, whatever that holds.
            if values.is_a_stand_in(value, self.sure) or LOOKUP.match(value):
                return None
            if phrase := PHRASE.match(text, start):
                return phrase.span()
            if is_the_line and not LINE_OF_CODE.fullmatch(written):
                return self.unquoted(limit=len(text))
        if LOOKUP.match(value) or (not is_assigned and self.is_code(written, value)):
            return None
        is_likely = self.sign == "=" or (is_the_line and written == value) or self.link["pair"]
        if not self.is_secret(value, is_assigned or (bool(is_likely) and not self.sure)):
            return None
        span = self.unquoted(limit=len(text))
        return span if is_the_line and is_assigned else values.trimmed(text, span)

    def is_code(self, written: str, value: str) -> bool:
        if values.is_an_expression(written):
            return True
        if not values.IDENTIFIER.fullmatch(value) or values.is_random(value):
            return False
        is_an_argument = written != value and written[-1] in ",;)" and value.isalpha()
        is_passed_on = "=" in self.sign and self.name.endswith(value)
        is_a_variable = ":=" in self.sign or bool(JOINED_WORDS.search(value))
        return is_an_argument or is_passed_on or is_a_variable

    def unquoted(self, limit: int) -> Span:
        """Up to a space, or to what parts the fields of a query, a connection string or JSON."""
        start = self.link.end()
        field = FIELDS.get('"' if '"' in self.sign else self.before[-1:])
        if field and (found := field.match(self.text, start, limit)):
            limit = found.end()
        return values.bare_at(self.text, start, limit)

    def is_secret(self, value: str, is_literal: bool) -> bool:
        holds = self.holds
        is_set = self.sign == "=" or (self.sign and self.name.islower())
        if self.name.lower() in ("pass", "pwd") and is_set and not value.isdigit():
            holds = Holds.PASSWORD
        is_a_sentence = self.link["space"] and not is_literal
        if holds is Holds.PERHAPS and (is_a_sentence or self.name == "PASS"):
            return False  # "the key 4f9c…" in prose, or `PASS: TestName` in a report
        if is_a_sentence and not self.is_variable:
            is_stated = not self.sure or self.link["space"] == " is "
            is_told = is_stated and "pass" in self.name.lower()
            if not is_told and (value.islower() or not values.is_random(value)):
                return False
        if holds is Holds.PERHAPS and self.sure and not self.is_variable and value.islower():
            return False  # it may be a commit or an id
        return is_secret(value, holds, self.sure, is_literal)


def is_secret(value: str, holds: Holds, sure: bool, is_literal: bool) -> bool:
    """`is_literal` says that the syntax makes it the name's value, whatever it looks like."""
    value = value[:JUDGED]
    if values.is_a_stand_in(value, sure):
        return False
    is_one_word = " " not in value
    is_random = is_one_word and values.is_random(value)
    if holds is Holds.PERHAPS:
        return is_random and bool(ENCODED.fullmatch(value)) and not UUID.search(value)
    if holds is Holds.TOKEN:
        if is_literal and not sure:
            return is_one_word and len(value) >= 6
        return is_random and len(value) >= 12
    if is_literal and not sure:
        return True
    if is_literal and is_one_word:
        return len(value) >= 4 and (is_random or not values.A_NAME.fullmatch(value))
    is_a_phrase = is_literal and any(map(MIXED.match, value.split()))
    return is_a_phrase or (is_one_word and values.is_unlike_a_word(value))
