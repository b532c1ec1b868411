"""The sections of each format. Forms, checks, templates and skills are all made from these."""

from typing import NamedTuple

from fleet.errors import Problem


class Section(NamedTuple):
    number: int
    title: str
    spellings: str  # a pattern for the titles that agents write
    guidance: str = ""
    omit: str = ""  # for a section that often does not apply. Leaving it out is only warned of.


class Structure(NamedTuple):
    name: str
    sections: tuple[Section, ...]
    sign: str = ""  # what stands before each section's number
    # The numbers of the sections that we read, or 0 where the format has no such section
    big_picture: int = 0
    questions: int = 0
    resume_plan: int = 0

    def label(self, number: int) -> str:
        return f"{self.sign}{number}."

    def title(self, section: Section, action: str = "") -> str:
        if section.number != self.big_picture:
            return section.title
        subtitle = BIG_PICTURE_SUBTITLES.get(action, "what shipped this session")
        return f"{section.title} — {subtitle}"

    def guidance(self, section: Section, action: str) -> str:
        advice = BIG_PICTURE_ADVICE.get(action, "") if section.number == self.big_picture else ""
        return " ".join(filter(None, [section.guidance, advice, section.omit]))

    def in_writing_order(self) -> list[Section]:
        return sorted(self.sections, key=lambda section: section.number != self.big_picture)


BIG_PICTURE_SUBTITLES = {
    "compact": "where work stands at compaction",
    "sleep": "where work stands at park time",
}
BIG_PICTURE_ADVICE = {
    "compact": "You carry on straight afterwards, so say what is half done.",
    "sleep": "Days may pass, so say what is safe to leave and what will go stale.",
}
BIG_PICTURE = "One to three concrete sentences. They head this session's entry in the log."
UNKNOWNS = (
    "What you believe but have not checked, and how to check it. Do not fill gaps by guessing."
)
PLAN = (
    "Numbered steps, starting with the very next one. Name the command or file for each. If you "
    "wait for an answer, waiting is step 1. If nothing is left, write `N/A: the work is finished`."
)

# fmt: off
STANDARD = Structure("standard", big_picture=1, questions=5, resume_plan=9, sections=(
    Section(1, "Big picture", r"big.?picture", BIG_PICTURE),
    Section(2, "Where every artifact stands", r"art[ie]fact",
            "Each branch, pull request, document and task, with its state and commit."),
    Section(3, "Players + contributions", r"player|contribut",
            "Who else is involved, what they gave and what they are waiting for."),
    Section(4, "Decisions made this session", r"decision",
            "Each choice with its reason, so that nobody reopens it by accident."),
    Section(5, "Questions awaiting repo owner input", r"question",
            "One list item for each new question. People answer them in the browser."),
    Section(6, "Outstanding work you owe", r"outstanding|\bowe",
            "What you promised and have not delivered, and to whom."),
    Section(7, "Patterns that worked / burned us", r"pattern|burn",
            "What to repeat, and what cost time."),
    Section(8, "File paths future-you will reopen", r"\bpaths\b|\bfiles\b|reopen",
            "Paths in backticks, each with the reason. We watch them for changes."),
    Section(9, "Numbered resume plan", r"resum\w* (plan|steps)", PLAN),
    Section(10, "Honest unknowns — verify post-restart, do NOT fabricate", r"unknown", UNKNOWNS),
    Section(11, "End-of-continuation note", r"end.of.|continuation|closing note",
            "A line or two on how the session went."),
))

EXTENDED = Structure("extended", sign="§", big_picture=3, questions=6, resume_plan=16, sections=(
    Section(1, "Header block", r"header",
            "Author, date, why you are handing off, and the successor's mandate."),
    Section(2, "Identity", r"identity", "Agent, role, worktree, branch, coordinator and commit."),
    Section(3, "Big picture", r"big.?picture", BIG_PICTURE),
    Section(4, "Mission state", r"mission", "The goal, and how far along it is."),
    Section(5, "Locked design decisions", r"locked|design decision",
            "Settled choices, each with a label, its reason and what was turned down."),
    Section(6, "Open L-questions parked for the operator", r"l.questions|open.*questions",
            "One list item for each new question, with the options and your advice."),
    Section(7, "Wire contracts", r"wire|contract",
            "Signatures, schemas and messages exactly as agreed, with file and line."),
    Section(8, "Capability matrix", r"capabilit",
            "A table of what each surface can do. Needed from two surfaces up.",
            "With a single surface, write N/A and say so."),
    Section(9, "Design inventory", r"inventory",
            "The kinds of thing that keep coming up. Needed from three kinds up.",
            "With no stable set of kinds, write N/A and say so."),
    Section(10, "Cycle history", r"cycle", "Each review round: what it found and what changed.",
            "Before the first review, write N/A and say so."),
    Section(11, "Pipeline state", r"pipeline", "The stages of the work, and which one is current."),
    Section(12, "Pre-restart artifacts on disk", r"art[ie]fact",
            "Files that you leave behind, committed or not, with paths in backticks."),
    Section(13, "Anticipated Q&A", r"anticipated|q ?(&|and) ?a",
            "What a stranger would ask first, with the answers."),
    Section(14, "References", r"reference", "Documents, tasks and messages worth opening."),
    Section(15, "Honest unknowns", r"unknown", UNKNOWNS),
    Section(16, "Restart-you's immediate next actions", r"next (action|step)|immediate", PLAN),
))

SPOOL = Structure("spool", sections=(
    Section(1, "What this is", r"^what this is",
            "Two or three sentences that point at the files which hold the truth."),
    Section(2, "Position", r"^position",
            "`- Next: ...` and any beliefs to check. We fill in the rest from the repository."),
    Section(3, "Carried-forward loose ends", r"loose ends", "Open items and parked questions."),
    Section(4, "How work gets built here", r"^how work gets", "Point at the process; do not copy it."),
    Section(5, "Non-negotiable gotchas", r"gotchas", "Only the few that bite without warning."),
    Section(6, "Likely next action", r"^likely next", "The one most probable next step."),
))

WORKING_MEMORY = Structure("working-memory", sections=(
    Section(1, "計画弧・次のステップ", r"^計画弧"),
    Section(2, "この effort を貫く命令・制約", r"^この ?effort ?を貫く"),
))
LEGACY_MEMORY = Structure("working-memory", sections=(
    Section(2, "重要なコンテキスト", r"^重要なコンテキスト"),
))
# fmt: on

DIRECTIVES = 2  # the section of working memory that lists them
FREEFORM = Structure("freeform", sections=())
FORMS = {structure.name: structure for structure in (STANDARD, EXTENDED)}
FORMATS = (*FORMS, SPOOL.name, WORKING_MEMORY.name, FREEFORM.name)


def form(name: str) -> Structure:
    if name not in FORMS:
        raise Problem("unknown-form", f"There is no form {name!r}. Use standard or extended.")
    return FORMS[name]
