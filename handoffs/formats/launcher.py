"""A spool's text: the agent's draft, with its position written from the repository."""

import re
from datetime import datetime
from enum import StrEnum

from fleet.errors import Problem
from fleet.repo.anchors import Anchors
from fleet.text import frontmatter, some
from handoffs.formats.document import Document
from handoffs.formats.findings import Difference, Mismatch, uncommitted
from handoffs.formats.structures import SPOOL

PROBED = r"(?i)\s*[-*]\s*\W*(branch|tip|head|shipped|ongoing|gates|working tree)\b[^:]{0,12}:"
VERIFIED = "### VERIFIED against the repository"
UNCHECKED = "### Not checked: as its writer says"
SEAL = re.compile(r"(?im)^(#+ +position) *\(verified.*$")

# The numbers of the sections that we write in
POSITION = 2
LOOSE_ENDS = 3


class Choice(StrEnum):
    """What an agent may do about a difference between its draft and the repository."""

    REPO = "repo"
    AGENT = "agent"  # needs a reason
    UNVERIFIED = "unverified"
    DROP = "drop"


# The first of each is the default.
CHOICES: dict[str, tuple[Choice, Choice]] = {
    Mismatch.CONFLICT: (Choice.REPO, Choice.AGENT),
    Mismatch.UNVERIFIABLE: (Choice.UNVERIFIED, Choice.DROP),
    Mismatch.OMITTED: (Choice.REPO, Choice.DROP),
}

Settled = tuple[Difference, str, str]  # with its choice, and the reason for it


def checkpoint(found: list[Difference], given: list[str]) -> list[Settled]:
    """Every difference with its (choice, reason). Refuses, listing all, while any lacks one."""
    answers = {}
    for entry in given:  # such as `2=agent:it is next`
        key, _, answer = entry.partition("=")
        choice, _, reason = answer.partition(":")
        answers[key.strip().lower()] = (choice.strip().lower(), " ".join(reason.split()))
    settled = []
    for number, difference in enumerate(found, 1):
        choices = CHOICES[difference.kind]
        default = choices[0] if "default" in answers else ""
        choice, reason = answers.get(str(number), (default, ""))
        if choice not in choices or (choice == Choice.AGENT and not reason):
            raise unsettled(found)
        settled.append((difference, choice, reason))
    return settled


def unsettled(found: list[Difference]) -> Problem:
    detail = "Resolve each of these first, or take the first choice of each with default:"
    items = []
    for number, difference in enumerate(found, 1):
        options = " or ".join(
            f"{number}={choice}:REASON" if choice == Choice.AGENT else f"{number}={choice}"
            for choice in CHOICES[difference.kind]
        )
        text = f"{difference} [{options}]"
        detail += f"\n{number}. {text}"
        items.append({"number": number, **difference._asdict(), "text": text})
    return Problem("checkpoint", detail, 409, findings=items)


def slug(title: str) -> str:
    subject = re.split(r" [—–-] |:", title.lower())[0]
    words = re.findall(r"[a-z0-9]+", subject)
    return "-".join(words[:4])[:40] or "spool"


def compose(
    draft: Document,
    name: str,
    worktree: str,
    captured: datetime,
    anchors: Anchors,
    settled: list[Settled],
    compacted: bool,
) -> str:
    title = " ".join(draft.field("title").split())
    fields = {
        "id": name,
        "title": title,
        "repo": anchors["repository"],
        "captured": f"{captured:%Y-%m-%dT%H:%M:%SZ}",
        "context": "compacted" if compacted else "full",
    }
    blocks = [
        frontmatter.write(fields),
        f"# {title}",
        f"The work is in `{worktree}`. Read its instructions file first: this note only points.",
    ]
    texts = section_texts(draft, anchors, settled)
    for section in SPOOL.sections:
        blocks += [f"## {section.title}", texts.get(section.number, "").strip() or "None."]
    blocks.append("Ask the user before you start on it.")
    return "\n\n".join(blocks) + "\n"


def section_texts(draft: Document, anchors: Anchors, settled: list[Settled]) -> dict[int, str]:
    """The draft's sections, corrected by the repository and by the agent's choices."""
    texts = {number: part.text for number, part in draft.parts.items()}
    written = texts.get(POSITION, "").split("\n")
    # What we can take from the repository, we take from there.
    beliefs = [line for line in written if not re.match(PROBED, line)]
    for name in anchors.get("project", {}):
        beliefs = [line for line in beliefs if f"{name}:" not in line]
    # Only we may say that something is verified.
    beliefs = [line for line in beliefs if not re.match(r"(?i) *#.*verified", line)]
    beliefs += [f"- ‹unverified› {name}: {why}" for name, why in anchors.get("failed", {}).items()]
    texts[POSITION] = "\n".join(beliefs).strip("\n")

    verified = position(anchors)
    for difference, choice, reason in settled:
        if difference.kind == Mismatch.UNVERIFIABLE:
            texts = {n: mark(text, difference.claimed, choice) for n, text in texts.items()}
        elif choice == Choice.AGENT:
            texts[POSITION] += f"\n- Kept against the repository: {difference} Why: {reason}"
        elif choice == Choice.REPO and difference.subject.startswith("Item"):
            loose_ends = texts.get(LOOSE_ENDS, "")
            texts[LOOSE_ENDS] = f"{loose_ends}\n- From the tracker: {difference}".strip()
        elif choice == Choice.REPO and any(difference.claimed in text for text in texts.values()):
            verified.append(f"- Corrected: {difference}")
    blocks = [VERIFIED, "\n".join(verified)]
    if unchecked := texts[POSITION].strip("\n"):
        blocks += [UNCHECKED, unchecked]
    return texts | {POSITION: "\n\n".join(blocks)}


def without_others_seal(spool: str) -> str:
    """An imported or older spool calls its whole position verified, its writer's beliefs too."""
    return SEAL.sub(r"\1, as it was written", spool)


def mark(text: str, claim: str, choice: str) -> str:
    """Drop or flag each mention of a path or a commit."""
    as_path = rf"`{re.escape(claim)}(?::[\d-]+)?`"
    as_commit = rf"\b(?=[0-9a-f]{{7}}){re.escape(claim)}\b"
    replacement = "‹dropped›" if choice == Choice.DROP else r"\g<0> ‹unverified›"
    return re.sub(f"{as_path}|{as_commit}", replacement, text)


def position(anchors: Anchors) -> list[str]:
    tip = anchors["tip"][:7] or "none"
    facts = {
        "Branch / tip": f"{anchors['branch']} @ {tip}",
        "Shipped": some(anchors.get("shipped", [])),
        "Ongoing": some(anchors.get("ongoing", [])),
        "Gates (not run)": " / ".join(
            f"`{command}`" for command in anchors.get("gates", {}).values()
        ),
        **anchors.get("project", {}),
        "Working tree": uncommitted(anchors) or "clean",
    }
    return [f"- {name}: {value}" for name, value in facts.items() if value]
