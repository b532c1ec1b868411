"""A handoff document, read into its parts."""

import re
import textwrap
from dataclasses import dataclass
from functools import cached_property

from fleet.text import frontmatter
from fleet.text.lines import Line, Scan, decode, list_items, refuse_deep_nesting, scan
from fleet.text.tree import plain
from handoffs.formats import structures
from handoffs.formats.ending import plan_is_finished
from handoffs.formats.gist import gist
from handoffs.formats.outline import outline
from handoffs.formats.questions import questions_in, settled_in
from handoffs.formats.structures import Structure
from handoffs.formats.titles import LIST_LEVEL, Title
from handoffs.formats.wording import NOT_APPLICABLE

# A runtime may escape the brackets in what our hook says, and its agent may copy them so.
NONCE = re.compile(
    r"(?:<|&lt;)!--\s*snapshot-nonce\s*:\s*([\w-]{1,100}?)\s*--(?:>|&gt;)", re.IGNORECASE
)
STEP = re.compile(r"(?:#+ |\*\*)(?:step )?\d+[.):]|step \d+[.):]", re.IGNORECASE)
TAG = re.compile(r"[*`]*[\[［]\s*(auto|confirm|hard(?:\s*候補)?)\s*[\]］][*`]*\s*", re.IGNORECASE)
COLOUR = re.compile(r"\x1b\[[0-9;:]*m")  # as in text captured from a terminal
STAMP = re.compile(r"(?im)^[ *_]*authored.against\b.*(?:\n[ \t]*)*(?:>.*\n?)*")
BIG_PICTURE_HEADING = re.compile(r"(?im)^#+ .{0,8}big picture.*$")
HEADING_OR_RULE = re.compile(r"(?m)^(?:#|---)")
BRANCH_AT_TIP = re.compile(r"(?P<branch>[^\s,;@]*)(?: *@ *(?P<tip>[0-9a-fA-F]{4,40})\b)?")
TIP = re.compile(r"[0-9a-fA-F]{7,40}\b")


@dataclass(frozen=True)
class Part:
    """One section. `extra` holds what follows under a heading that is not in the form."""

    number: int
    line: int
    lines: list[Line]
    extra: list[Line]

    @property
    def text(self) -> str:
        """Everything up to the next section, as written."""
        return joined(self.lines + self.extra)

    @property
    def prose(self) -> str:
        return "\n".join(line.visible for line in self.lines)

    @cached_property
    def not_applicable(self) -> bool:
        filled = [line for line in self.prose.split("\n") if line.strip()]
        if not filled or len(filled) > 3:
            return False
        is_quoted = filled[0].lstrip("-* ").startswith("`")
        if is_quoted or any(line.endswith("?") for line in filled):
            return False
        return bool(NOT_APPLICABLE.match(plain(filled[0])))


def joined(lines: list[Line]) -> str:
    return "\n".join(line.raw for line in lines).strip("\n")


@dataclass
class Document:
    text: str
    structure: Structure
    frontmatter: dict[str, frontmatter.Value]
    preface: list[Line]
    parts: dict[int, Part]  # in the order written
    scanned: Scan

    @property
    def format(self) -> str:
        return self.structure.name

    def field(self, name: str) -> str:
        fields = {key.lower(): value for key, value in self.frontmatter.items()}
        return str(fields.get(name, ""))

    @property
    def nonces(self) -> list[str]:
        return NONCE.findall(self.text)

    @cached_property
    def big_picture(self) -> str | None:
        if not self.structure.big_picture:
            return None
        part = self.parts.get(self.structure.big_picture)
        if part and (own := summary(part.prose)):
            return own
        # Thrum writes the summary above §1 too, under the standard form's heading.
        prose = "\n".join(line.prose for line in self.preface)
        heading = BIG_PICTURE_HEADING.search(prose)
        if not heading:
            return ""
        return summary(HEADING_OR_RULE.split(prose[heading.end() :], maxsplit=1)[0])

    @cached_property
    def resume_steps(self) -> int | None:
        if not self.structure.resume_plan:
            return None
        part = self.parts.get(self.structure.resume_plan)
        if not part:
            return 0
        numbered = [text for marker, text in list_items(part.lines) if marker[0].isdigit() and text]
        titled = [line for line in part.lines if STEP.match(line.prose)]
        return len(numbered) or len(titled)

    @cached_property
    def says_finished(self) -> bool:
        """Its resume plan says that the work is finished, and gives nothing to do."""
        part = self.parts.get(self.structure.resume_plan)
        if not part or (self.resume_steps or 0) > 1:
            return False
        if self.resume_steps and not part.prose.lstrip().startswith("1"):
            return False  # a remark, and then a step
        return plan_is_finished(plain(part.prose[:2000]))

    @cached_property
    def questions(self) -> list[str]:
        part = self.parts.get(self.structure.questions)
        return questions_in(part.prose) if part else []

    @property
    def settled_questions(self) -> list[int]:
        part = self.parts.get(self.structure.questions)
        return settled_in(part.prose) if part else []

    @property
    def directives(self) -> list[tuple[str | None, str]]:
        part = self.parts.get(structures.DIRECTIVES)
        if not part or self.structure != structures.WORKING_MEMORY:
            return []
        return tagged_items(part.lines)

    @cached_property
    def statements(self) -> dict[str, str]:
        """Lines such as `- **Branch:** main`, and table rows, by their label in lower case."""
        found: dict[str, str] = {}
        for line in self.scanned.lines:
            text = line.prose[:300].replace("`", "").replace("**", "")
            separator = "|" if text.startswith("|") else ":"
            label, separated, value = text.strip("| ").partition(separator)
            if separated:
                label = " ".join(label.lower().split()).lstrip("-*+ ")
                found.setdefault(label, value.strip())
        return found

    def stated(self, *labels: str) -> str:
        """The value under the first of these labels that has one."""
        for label in labels:
            if value := self.statements.get(label.lower()):
                return value
        return ""

    @property
    def position(self) -> tuple[str, str]:
        """The branch and the tip that the document claims, each empty if it claims none."""
        said = self.stated("branch / tip", "branch/tip", "branch", "current branch")
        together = BRANCH_AT_TIP.match(said)
        assert together  # it matches the empty text too
        apart = TIP.match(self.stated("tip", "head"))
        tip = together["tip"] or ""
        if apart and not tip:
            tip = apart[0]
        return together["branch"].rstrip("."), tip.lower()


def tagged_items(lines: list[Line]) -> list[tuple[str | None, str]]:
    found: list[tuple[str | None, str]] = []
    for _, text in list_items(lines):
        if tag := TAG.match(text):
            name = "".join(tag[1].lower().split())
            found.append((name, text[tag.end() :]))
        elif text:
            found.append((None, text))
    return found


def summary(prose: str) -> str:
    """Plain text, without Thrum's "authored against" stamp."""
    return plain(STAMP.sub("", prose))


def parse(content: bytes, expecting_form: bool = False) -> Document:
    """With `expecting_form`, whatever begins like a form is read as one, so its gaps are named."""
    text = COLOUR.sub("", decode(content))
    block, body, first_number = frontmatter.split(text)
    scanned = scan(body, first_number)
    lines = scanned.lines
    refuse_deep_nesting(lines)
    structure, found, candidates = outline(lines, expecting_form)

    in_order = sorted(found, key=lambda number: found[number].position)
    bounds = [*(found[number].position for number in in_order), len(lines)]
    parts = {}
    for number, stop in zip(in_order, bounds[1:], strict=True):
        title = found[number]
        end = own_end(title, stop, candidates, structure)
        head, own = lines[title.position], lines[title.position + 1 : end]
        if title.is_heading and not head.prose.lstrip(" ").startswith("#"):
            own = own[1:]  # without the title's underline
        elif title.level == LIST_LEVEL:
            own = scan(textwrap.dedent("\n".join(line.raw for line in own)), head.number + 1).lines
        if title.inline:
            own = [Line(head.number, title.inline, title.inline, fenced=False), *own]
        parts[number] = Part(number, head.number, own, extra=lines[end:stop])
    return Document(text, structure, frontmatter.read(block), lines[: bounds[0]], parts, scanned)


def own_end(title: Title, stop: int, candidates: list[Title], structure: Structure) -> int:
    """Where a section's own text ends: at a title that is not in the form, else at `stop`."""
    for other in candidates:
        if title.position < other.position < stop and other.level <= title.level:
            is_numbered_past_the_form = (other.number or 0) > len(structure.sections)
            if other.is_heading or is_numbered_past_the_form:
                return other.position
    return stop


def headline(document: Document) -> str:
    """What stands for the document in a log: its big picture, else its title or its gist."""
    if given := document.big_picture or document.field("title") or document.field("summary"):
        return given
    return gist(joined(document.scanned.lines)) or document.field("description")
