"""The files that `init` and `found` write, and the adept skill."""

import json
import shlex

from fleet.home import fleet_program
from fleet.terminal.runtime import Skill

GENERATED = "---\nstatus: generated\n---\n"

CONVENTIONS = f"""{GENERATED}# Adepts

Each folder here is one area of the code, kept by the adept who knows it. `fleet roster` lists them.
To make this file your own, delete its `status` line; `fleet adepts init` then leaves it alone.

- Prefer a narrow domain. When two could claim a file, the narrower one has it.
- `CLAUDE.md` only says what to read and when. Hold it to 60 lines, and name every document in it.
- A document holds what is true on the main branch. Split one that passes 200 lines.
- `journal/YYYY-MM-DD-HH-topic.md` holds what happened: branches, trials, dead ends. Add, never edit.
- `handoff.md` is the present state in 40 lines. Replace it whole, early and often.
- Set `verified-at` only to a commit against which you really checked the documents.
- Write no counts or dates of activity. They are worked out from the journal's file names.
"""

JUST_FOUNDED = "Just founded. Nothing is checked against the code yet."
HANDOFF_SECTIONS = ("State", "In flight", "Open threads", "Successor: read first")
STARTER_READING = {
    "Must-read": ["`handoff.md` — the present state.", "`key-files.md` — a map of the code."],
    "Good-to-read-if": ["`journal/` — if the handoff names an entry."],
}


def front_matter(fields: dict[str, str]) -> str:
    lines = [f"{name}: {value}" for name, value in fields.items()]
    return "\n".join(["---", *lines, "---"])


def paragraphs(blocks: list[str]) -> str:
    return "\n\n".join(block for block in blocks if block) + "\n"


def index_text(
    title: str,
    summary: str,
    covers: list[str],
    related: list[str],
    reading: dict[str, list[str]],
    scope: str = "",
    questions: str = "## Open questions",
) -> str:
    fields = {"domain": title, "summary": summary, "covers": covers, "related": related}
    quoted = {name: json.dumps(value, ensure_ascii=False) for name, value in fields.items()}
    blocks = [front_matter(quoted | {"status": "active"}), scope or f"# {title}"]
    for tier, lines in reading.items():
        blocks += [f"## {tier}", "\n".join(f"- {line}" for line in lines)]
    return paragraphs([*blocks, questions])


def handoff_text(title: str, fields: dict[str, str], **sections: str) -> str:
    """Name each section by the first word of its heading, as in `open="..."`."""
    blocks = [front_matter(fields), f"# Handoff — {title}"]
    for heading in HANDOFF_SECTIONS:
        first_word = heading.split()[0].lower().rstrip(":")
        blocks += [f"## {heading}", sections.get(first_word, "")]
    return paragraphs(blocks)


def templates() -> dict[str, str]:
    index = index_text("<name>", "<one line>", ["<path>"], [], STARTER_READING)
    return {
        "adepts/CLAUDE.md": CONVENTIONS,
        "adepts/_template/CLAUDE.md": index.replace("status: active", "status: generated"),
        "adepts/_template/handoff.md": handoff_text("<name>", {"status": "generated"}),
    }


def skills() -> list[Skill]:
    fleet = shlex.quote(fleet_program())
    body = f"""\
# Adepts

Your user runs Fleet Handoffs, which installed this skill. An adept is the agent that knows one area
of this repository, and writes it down for the next one.

**To find one.** `{fleet} roster` lists the domains, and `{fleet} adepts who PATH` names the
one for a file. Use a domain only if it truly fits; otherwise found a new, narrow one.
`{fleet} adepts brief SLUG` prints the words to start its adept with.

**To be one.** Start with `{fleet} adepts pack SLUG`. It prints all that you need and no more:
do not read the rest of the journal. If it reports drift, check those files against the documents
before you answer anything, and correct what is wrong. If drift is unknown, check all the documents.
Then run `{fleet} adepts handoff SLUG --verified`. It records the present commit as
`verified-at`, and the next adept is told what changed after it. Never run it without checking.

- What is true on the main branch goes into a document that the index names.
- What you saw on a branch, tried, or gave up on: `{fleet} adepts journal SLUG TOPIC FILE`.
- When the state changes: `{fleet} adepts handoff SLUG` prints the file and its version, and
  `{fleet} adepts handoff SLUG FILE --version VERSION` replaces it. Do this early. A session can
  end without warning. `verified-at` stays as it was, unless you add `--verified`.
- A question outside your domain belongs to its own adept. Name them, and leave it.

Before you stop, run `{fleet} adepts lint`.
"""
    description = (
        "Find, consult or act as the adept for an area of the code. Use when the user or your "
        "briefing speaks of an adept or its domain. Not in a repository that keeps no adepts."
    )
    return [Skill("fleet-adept", description, body)]
