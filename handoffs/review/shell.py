"""What a shell command's exit status proves, and whether it edits. We read it, and never run it."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from fleet.terminal.touches import CHANGE_THEIR_OPERANDS, IN_PLACE
from handoffs.carried.names import NO_WORK, TESTS

TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*+)
    |(?P<redirection>\d?(?:&>>?|>&|>>?|<<<|<<-?|<))
    |(?P<joint>&&|\|\||\|&?|[;&\n])
    |(?P<word>(?>(?:"(?>(?:[^"\\]|\\.)*)"?|'[^']*+'?|\\.|[^\s"'\\|&;<>])+))""",
    re.VERBOSE | re.DOTALL,
)
OPENS_A_DOCUMENT = re.compile(r"""(?<!<)<<-? ?["'\\]?(\w+)""")
PREAMBLE = re.compile(r"\w+=.*|env|time|timeout|\d+[smh]?", re.DOTALL)
ELSEWHERE = re.compile(
    r"/(?:dev|tmp|private|var/folders)/|\$\{?TMP|(?:~|/root|/(?:home|Users)/[^/]+)/\."
)
EDITS = re.compile(
    r"(?:(?:uv|poetry) run |npx |bunx |xargs )?"
    rf"(?:(?:sed|perl)(?: \S+){{0,3}}? (?:{IN_PLACE.pattern})|(?:patch|black)\b"
    r"|git (?:apply|am|restore|revert|merge|rebase|pull|cherry-pick|stash(?! list| show)|mv|rm"
    r"|reset --hard|(?:checkout|switch)(?! -[bc]))(?: |$)"
    r"|(?:\S+ ){1,3}?(?:--fix|--write|fmt|format)(?: |$)|gofmt .{0,9}-w)"
)
WRITES_IN_A_SCRIPT = re.compile(r"\.write_text\(|\bwriteFile(?:Sync)?\(|, ?[\"'][wa]b?[\"']\)")


@dataclass
class Step:
    joint: str  # the operator before it
    words: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)

    @property
    def program(self) -> list[str]:
        """Its words, without variables or a time limit before them."""
        starts = (n for n, word in enumerate(self.words) if not PREAMBLE.fullmatch(word))
        return self.words[next(starts, len(self.words)) :]


class Proof(Enum):
    """What the whole command's status says of some steps in it."""

    NOTHING = auto()
    SUCCESS = auto()  # a failure may be another step's
    EITHER = auto()


def steps_of(command: str) -> list[Step]:
    """After a closing `&` comes a step with no words."""
    steps, redirection = [Step(";")], ""
    for token in TOKEN.finditer(without_documents(command).replace("\\\n", " ")):
        step = steps[-1]
        if token["redirection"]:
            redirection = token[0]
        elif token["joint"] and step.words:
            steps.append(Step(token[0].replace("\n", ";")))
        elif token["word"]:
            word = token[0].replace('"', "").replace("'", "")
            if not redirection:
                step.words.append(word)
            elif redirection.endswith(">"):
                step.outputs.append(word)
            redirection = ""
    return [step for step in steps if step.words or step.outputs or step.joint == "&"]


def without_documents(command: str) -> str:
    kept, closing = [], ""
    for line in command.split("\n"):
        if closing:
            closing = "" if line.strip() == closing else closing
            continue
        kept.append(line)
        if opened := OPENS_A_DOCUMENT.search(line):
            closing = opened[1]
    return "\n".join(kept)


def place_of_check(check: list[Step], steps: list[Step]) -> range | None:
    """The last steps that are the check, word for word."""
    for start in reversed(range(len(steps) - len(check) + 1) if check else []):
        first, *rest = steps[start : start + len(check)]
        begins = first.program == check[0].program and set(check[0].words) <= set(first.words)
        if begins and [(s.joint, s.words) for s in rest] == [(s.joint, s.words) for s in check[1:]]:
            return range(start, start + len(check))
    return None


def place_of_tests(steps: list[Step]) -> range | None:
    found = [n for n, step in enumerate(steps) if TESTS.match(" ".join(step.program)[:200])]
    return range(found[-1], found[-1] + 1) if found else None


def proof_for(place: range, steps: list[Step]) -> Proof:
    before, after = steps[: place.start], steps[place.stop :]
    may_be_skipped = any(step.words[:1] in (["exit"], ["exec"]) for step in before)
    joint = steps[place.start].joint
    if may_be_skipped or joint not in (";", "&&") or any(step.joint != "&&" for step in after):
        return Proof.NOTHING
    prepares = all(step.words[:1] in (["cd"], ["export"], ["source"], ["."]) for step in before)
    return Proof.EITHER if not after and (prepares or joint == ";") else Proof.SUCCESS


def is_work(path: str, worktree: str) -> bool:
    """Logs, an adept's notes, scratch files and a runtime's own change no test's result."""
    is_a_note = "/adepts/" in f"/{path}" and path.endswith(".md")
    if is_a_note or NO_WORK.search(path) or path.endswith((".log", ".out")):
        return False
    is_inside = bool(worktree) and path.startswith(f"{worktree}/")
    return is_inside or not ELSEWHERE.match(path)


def edits(steps: list[Step], worktree: str) -> bool:
    """As far as their words show. A program that they start may write anything."""
    for step in steps:
        name, *operands = step.program or [""]
        changed = operands if name in CHANGE_THEIR_OPERANDS else []
        changed = [*changed, *step.outputs, *(operands[-1:] if name == "cp" else [])]
        if any(is_work(path, worktree) for path in changed if not path.startswith("-")):
            return True
        only_says = name in ("echo", "grep", "rg") or "fleet" in name or "--check" in operands
        if not only_says and EDITS.match(" ".join(w.replace(" ", "_") for w in step.program)[:200]):
            return True
    return False
