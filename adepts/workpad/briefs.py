"""What an adept is told when it starts and stops, and what it reads."""

import re

from adepts.workpad import coverage
from adepts.workpad.domains import Domain, find
from adepts.workpad.files import Pad
from adepts.workpad.index import names_in, read_index
from fleet.errors import Problem
from fleet.markup.lines import scan
from fleet.repo import git

KINDS = ("auto", "founding", "successor", "migration", "wrap-up", "pack", "journal-section")
PACK_BYTES = 60_000


def brief(pad: Pad, slug: str, kind: str = "auto", journal: str = "") -> str:
    """With `auto`, the folder decides between founding, migration and succession."""
    if kind not in KINDS:
        raise Problem("unknown-brief", f"Use one of: {', '.join(KINDS)}.")
    folder = pad.inside("adepts", slug)
    if kind == "auto":
        kind = "founding" if not folder.exists() else "successor"
        kind = "migration" if folder.exists() and find(pad, slug).unmigrated else kind
    branch = git.answer(pad.checkout, "branch", "--show-current")
    setting = f"The branch is {branch}. " * bool(
        branch
    ) + f"The session journal is {journal}. " * bool(journal)
    if kind == "founding":
        return (
            f"You are the first adept for {slug}. {setting}Create {folder} with `fleet adepts found "
            f"{slug} --summary ... --covers ...`, study that code, and map it in key-files.md. "
            "Write handoff.md, with verified-at, and a genesis entry before you take a question."
        )
    domain = find(pad, slug)
    if kind == "pack":
        return pack(pad, domain)
    if kind == "journal-section":
        return f"## Adepts\n\n{journal_line(domain)}"
    if kind == "wrap-up":
        return (
            f"This session is ending. Bring {folder}/handoff.md up to date, add a last journal "
            "entry, and answer with the state of your domain in one line."
        )
    if kind == "migration":
        return (
            f"You are the adept for {slug}, and {folder} is still in the old one-file layout. "
            f"{setting}Preview `fleet adepts migrate {slug}`, then run it with --apply. It only moves "
            "text: mend the summary and covers yourself, check key-files.md against the code, and "
            "only then set verified-at."
        )
    if domain.status in ("split", "merged"):
        raise Problem(
            "domain-moved", f"{slug} is {domain.status}. Use {', '.join(domain.related)}.", 409
        )
    return (
        f"You take over as the adept for {domain.title}, in {folder}. {setting}Read what `fleet adepts "
        f"pack {slug}` prints, and nothing more. Check whatever it says has drifted, add a short "
        "genesis entry to the journal, and rewrite handoff.md. Then wait for questions."
    )


def journal_line(domain: Domain) -> str:
    role = f"successor (session {domain.sessions + 1})" if domain.sessions else "founding"
    return f"- {domain.slug} — {role} — {domain.summary} — adepts/{domain.slug}/handoff.md"


def pack(pad: Pad, domain: Domain) -> str:
    """The index, the handoff, the drift, the must-reads and the entries that the handoff names."""
    named = names_in(pad.read_or_empty("adepts", domain.slug, domain.handoff_name))
    musts = [entry.path for entry in read_index(pad, domain).reading if entry.tier == "Must-read"]
    entries = [name for name in domain.journal if name in named or name.rpartition("/")[2] in named]
    blocks, room = [], PACK_BYTES
    for name in dict.fromkeys([domain.index_name, domain.handoff_name, *musts, *entries]):
        try:
            text = pad.read("adepts", domain.slug, name).strip()
        except Problem as problem:
            text = f"({problem})"
        fits = len(text.encode()) <= room
        room -= len(text.encode()) * fits
        blocks.append(
            f"===== {name} =====\n{text if fits else '(Left out for length. Read it if you need it.)'}"
        )
    drifted = coverage.drift_text(coverage.drift(pad, domain)).split("\n")
    blocks.insert(
        2, "\n".join(["===== drift =====", *drifted[:100], *["  and more"] * (len(drifted) > 100)])
    )
    return "\n\n".join(blocks)


def sessions_using(pad: Pad, slug: str) -> list[dict[str, str]]:
    """Lines about this adept in the `## Adepts` sections of the session journals."""
    found = []
    mention = re.compile(rf"\s*[-*+]\s+[*`]*{re.escape(slug)}[*`]*(\s+[—–-]|:)", re.IGNORECASE)
    for path in sorted(pad.inside("journals").glob("*.md"), reverse=True)[:2000]:
        try:
            text = pad.read("journals", path.name)
        except Problem:
            continue
        inside = False
        for line in scan(text).lines if slug in text else ():
            if line.prose.startswith("#"):
                inside = line.prose.strip("# :").lower() == "adepts"
            elif inside and mention.match(line.prose):
                found.append({"path": f"journals/{path.name}", "line": line.prose.lstrip("-*+ ")})
    return found
