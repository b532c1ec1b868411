"""A spool's text: the agent's draft, with its position written from the repository."""

import re
from collections.abc import Mapping
from datetime import datetime

from fleet.errors import Problem
from fleet.repo.anchors import Anchors
from handoffs.formats.document import Document
from handoffs.formats.findings import Difference, some, uncommitted
from handoffs.formats.structures import SPOOL

PROBED = r"(?i)\s*[-*]\s*\W*(branch|tip|head|shipped|ongoing|gates|working tree)\b[^:]{0,12}:"
CHOICES = {
    "conflict": ("repo", "agent"),
    "unverifiable": ("unverified", "drop"),
    "omitted": ("repo", "drop"),
}


def checkpoint(found: list[Difference], given: list[str]) -> list[tuple[Difference, str, str]]:
    """Every difference with its (choice, reason). Refuses, listing all, while any lacks one."""
    answers: dict[str, tuple[str, str]] = {}
    for entry in given:
        key, _, rest = entry.partition("=")
        choice, _, reason = rest.partition(":")
        answers[key.strip().lower()] = choice.strip().lower(), " ".join(reason.split())
    settled, items = [], []
    for number, difference in enumerate(found, 1):
        choices = CHOICES[difference.kind]
        choice, reason = answers.get(str(number), (choices[0] * ("default" in answers), ""))
        if choice in choices and (reason or choice != "agent"):
            settled.append((difference, choice, reason))
        options = " or ".join(f"{number}={c}{':REASON' * (c == 'agent')}" for c in choices)
        items.append(
            {"number": number, **difference._asdict(), "text": f"{difference} [{options}]"}
        )
    if len(settled) < len(found):
        lines = "".join(f"\n{item['number']}. {item['text']}" for item in items)
        detail = (
            f"Resolve each of these first, or take the first choice of each with default:{lines}"
        )
        raise Problem("checkpoint", detail, 409, findings=items)
    return settled


def slug(title: str) -> str:
    words = re.findall(r"[a-z0-9]+", re.split(r" [—–-] |:", title.lower())[0])
    return "-".join(words[:4])[:40] or "spool"


def compose(
    draft: Document,
    name: str,
    worktree: str,
    captured: datetime,
    anchors: Anchors,
    settled: list[tuple[Difference, str, str]],
    compacted: bool,
) -> str:
    texts = {number: part.text for number, part in draft.parts.items()}
    own = [line for line in texts.get(2, "").split("\n") if not re.match(PROBED, line)]
    own = [line for line in own if not any(f"{key}:" in line for key in anchors.get("project", {}))]
    texts[2] = "\n".join([*position(anchors), *own])
    for difference, choice, reason in settled:
        if difference.kind == "unverifiable":
            texts = {n: mark(text, difference.claimed, choice) for n, text in texts.items()}
        if choice == "agent":
            texts[2] += f"\n- Kept against the repository: {difference} Why: {reason}"
        elif choice == "repo" and difference.subject.startswith("Item"):
            texts[3] = f"{texts.get(3, '')}\n- From the tracker: {difference}".strip()
    title = " ".join(draft.field("title").split())
    fields: Mapping[str, str] = {
        "id": name,
        "title": title,
        "repo": anchors["repository"],
        "captured": f"{captured:%Y-%m-%dT%H:%M:%SZ}",
        "context": "compacted" if compacted else "full",
    }
    blocks = [
        "\n".join(["---", *(f"{key}: {value}" for key, value in fields.items()), "---"]),
        f"# {title}",
        f"The work is in `{worktree}`. Read its instructions file first: this note only points.",
    ]
    for section in SPOOL.sections:
        verified = " (VERIFIED against the repository)" * (section.number == 2)
        blocks += [
            f"## {section.title}{verified}",
            texts.get(section.number, "").strip() or "None.",
        ]
    return "\n\n".join([*blocks, "Ask the user before you start on it."]) + "\n"


def mark(text: str, claim: str, choice: str) -> str:
    pattern = rf"`{re.escape(claim)}(?::[\d-]+)?`|\b(?=[0-9a-f]{{7}}){re.escape(claim)}\b"
    return re.sub(
        pattern, lambda m: "‹dropped›" if choice == "drop" else f"{m[0]} ‹unverified›", text
    )


def position(anchors: Anchors) -> list[str]:
    facts = {
        "Branch / tip": f"{anchors['branch']} @ {anchors['tip'][:7] or 'none'}",
        "Shipped": some(anchors.get("shipped", [])),
        "Ongoing": some(anchors.get("ongoing", [])),
        "Gates": " / ".join(f"`{command}`" for command in anchors.get("gates", {}).values()),
        **anchors.get("project", {}),
        "Working tree": uncommitted(anchors) or "clean",
        **{f"‹unverified› {name}": why for name, why in anchors.get("failed", {}).items()},
    }
    return [f"- {name}: {value}" for name, value in facts.items() if value]
