"""What people said: which entries count, which part is theirs, and how it is quoted."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Protocol

from fleet.terminal.pasting import FROM_LEAD, OWN_PROMPT
from fleet.terminal.transcripts.entries import Kind, Occasion
from fleet.text import one_line
from handoffs.formats import skills
from handoffs.formats.parts import size

NOTE = "note"  # the occasion of a note or an answer from the browser
QUEUE = "queue"  # of the words that a task was queued with
REVIEW = "review"  # of those that it was sent back with
TRANSFER = "transfer"  # of a transfer's note
SHORT_REPLY = 40  # characters. It would mean nothing without its question.
LONGEST_TITLE = 80
MOST_WRAPPERS = 20

# A program names its blocks for what they are to a model. A person's XML is named for its data.
WRAPPER = (
    r"(?:[a-z]{1,20}[_-]){1,3}(?:instructions?|reminders?|preamble|guidelines)"
    r"|(?:teammate|agent|subagent|task)[_-](?:message|notification)"
    r"|(?:system|environment|editor|workspace|session|additional|attached|hook)[_-]"
    r"(?:context|details|info|information|metadata|data|files|prompt|message|notification)"
    r"|ide[_-][a-z_-]{1,30}"
)
OPENS_WRAPPER = re.compile(rf"<({WRAPPER})(?: [^<>\n]{{0,200}})?>", re.IGNORECASE)
CLOSES_WRAPPER = re.compile(rf"</({WRAPPER})>\Z", re.IGNORECASE)
OPENS_OWN_PART = re.compile(r"<(user[_-](?:query|request|message|prompt|input))>", re.IGNORECASE)
BARE_COMMAND = re.compile(r"[/$][\w:.-]+")
ENDS_A_CONTEXT = re.compile(r"/(?:compact|compress|clear|new)(?:\s|\Z)")
PUNCTUATION = re.compile(r"[\s,.!…;:'’👍🙏]+")
GO_AHEAD = """
    ok okay k kk alright right sure fine good great nice cool perfect thanks thank thx ty you please
    continue proceed resume go keep carry going on ahead lets let s looks sounds lgtm hello hi hey there
"""
ACKNOWLEDGING = frozenset(GO_AHEAD.split())
YES_OR_NO = "yes yeah yep y no nope n do it that this"
REPLYING = ACKNOWLEDGING.union(YES_OR_NO.split())


class Spoken(Protocol):
    """An entry, as it was read or as it is stored."""

    @property
    def kind(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def at(self) -> datetime: ...
    @property
    def subagent(self) -> str: ...
    @property
    def by_person(self) -> bool: ...
    @property
    def occasion(self) -> str: ...
    @property
    def about(self) -> str: ...


@dataclass(eq=False)
class Said:
    """One message of a person's, or of the agent's lead. Its text does not change."""

    text: str
    at: datetime
    number: int | None = None  # in its task
    entry: int | None = None  # for `fleet recall --entry`
    author: str = ""  # who sent it. Empty for the person at the pane.
    occasion: str = ""  # an Occasion, or one of those above
    about: str = ""  # the question or the call that it answers
    to: str = ""  # the agent that it was said to, if that was another
    is_earlier: bool = False  # its task is closed

    # These are kept, since the fallback shows the same words after every turn.

    @cached_property
    def size(self) -> int:
        return size(self.text)

    @cached_property
    def fence(self) -> str:
        return fence_for(self.text)

    @cached_property
    def is_bare(self) -> bool:
        return is_made_of(self.text, ACKNOWLEDGING)

    @property
    def is_acknowledgement(self) -> bool:
        """It says only to go on. After a question, the same word is an answer."""
        return self.is_bare and not self.about and self.occasion in ("", Occasion.DURING)


def is_said(entry: Spoken) -> bool:
    """A call of a handoff skill is left out: a successor that obeyed it would hand off again."""
    if entry.kind not in (Kind.PROMPT, Kind.REMARK) or entry.subagent:
        return False
    if not (entry.by_person or entry.kind == Kind.REMARK or entry.text.startswith(FROM_LEAD)):
        return False
    text = persons_part(entry.text)
    is_ours = text.startswith(OWN_PROMPT) or skills.ONLY_INVOKED.match(text)
    return bool(text) and not is_ours and not ENDS_A_CONTEXT.fullmatch(text)


def said_in(entry: Spoken, question: str = "") -> Said:
    """For an entry that `is_said`. `question` is the trail's, before that took the entry in."""
    text = persons_part(entry.text)
    about = entry.about or (question if len(text) <= SHORT_REPLY else "")
    author = sender_of("", text)
    return Said(text, entry.at, author=author, occasion=str(entry.occasion), about=about)


def sender_of(author: str, text: str) -> str:
    """`author` is that of its send, if we know of one."""
    if not text.startswith(FROM_LEAD):
        return author
    lead = text.removeprefix(FROM_LEAD).partition("]")[0]
    return f"{lead[:64]} (an agent, not a person)" if author in ("", lead) else author


def persons_part(text: str) -> str:
    """Without the blocks that a program put before and after a prompt."""
    text = text.strip()
    for _ in range(MOST_WRAPPERS):
        if (opening := OPENS_WRAPPER.match(text)) and f"</{opening[1]}>" in text:
            text = text.partition(f"</{opening[1]}>")[2].lstrip()
        elif (closing := CLOSES_WRAPPER.search(text[-100:])) and f"\n<{closing[1]}>" in text:
            text = text.rpartition(f"\n<{closing[1]}>")[0].rstrip()
        elif (own := OPENS_OWN_PART.match(text)) and text.endswith(f"</{own[1]}>"):
            return text[own.end() :].removesuffix(f"</{own[1]}>").strip()
        else:
            break
    return text


def is_request(text: str) -> bool:
    """Whether it can begin a task. A greeting, a go-ahead or a choice from a list cannot."""
    text = persons_part(text)
    if text.startswith(FROM_LEAD):
        text = text.partition("]")[2].strip()
    if ENDS_A_CONTEXT.match(text):
        return False
    has_a_word = re.search(r"[^\W\d_]{2}", text)
    return bool(has_a_word) and not BARE_COMMAND.fullmatch(text) and not is_made_of(text, REPLYING)


def is_made_of(text: str, vocabulary: frozenset[str]) -> bool:
    if len(text) > SHORT_REPLY:
        return False
    words = PUNCTUATION.sub(" ", text.lower()).split()
    return vocabulary.issuperset(words)


def title_of(text: str) -> str:
    """Its first line. One that only leads in, as "Do this:" does, is joined to the next."""
    text = persons_part(text)
    if text.startswith(FROM_LEAD):
        text = text.partition("]")[2]
    lines = [line for raw in text[:2_000].splitlines() if (line := raw.strip("#>*`~ \t"))]
    taken = 2 if lines and (lines[0].endswith(":") or not is_request(lines[0])) else 1
    return one_line(" ".join(lines[:taken]), LONGEST_TITLE)


def dropped(words: list[Said], summary: str) -> list[Said]:
    """Those that a summary does not have word for word, whatever its white space."""
    kept = "".join(summary.split())
    return [
        said
        for said in words
        if not said.is_acknowledgement and "".join(said.text.split()) not in kept
    ]


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%b %d %H:%M} UTC"


def fence_for(text: str) -> str:
    """Nothing in the text can close it, and so pass for our own words."""
    if "```" not in text:
        return "```"
    runs = (max(re.findall(f"{mark}+", text), key=len, default="") + mark for mark in "`~")
    return min((run.ljust(3, run[0]) for run in runs), key=len)


def fenced(text: str) -> str:
    fence = fence_for(text)
    return f"{fence}\n{text}\n{fence}"


def shortened(text: str, room: int, entry: int | None = None) -> str:
    """Both ends stay, since people ask before or after what they paste."""
    content = text.encode()
    if len(content) <= room:
        return text
    where = f" `fleet recall --entry {entry}` has more." if entry else ""
    gap = f"\n[Cut here, from {len(content):,} bytes.{where}]\n"
    each_end = max(1, (room - size(gap)) // 2)
    first = content[:each_end].decode(errors="ignore")
    last = content[-each_end:].decode(errors="ignore")
    return f"{first}{gap}{last}"


def as_code(text: str, limit: int = 200) -> str:
    line = one_line(text[: 4 * limit], limit)
    if "`" not in line:
        return f"`{line}`"
    ticks = max(re.findall("`+", line), key=len) + "`"
    return f"{ticks} {line} {ticks}"
