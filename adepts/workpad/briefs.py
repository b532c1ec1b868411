"""What an adept is told when it starts and stops, and what it reads."""

import posixpath
import re
from collections.abc import Iterator

from adepts.workpad import coverage
from adepts.workpad.answers import Mention
from adepts.workpad.domains import Domain, find
from adepts.workpad.files import Pad
from adepts.workpad.index import names_in, read_index
from fleet.errors import Problem
from fleet.markup.lines import scan
from fleet.repo import git

KINDS = ("auto", "founding", "successor", "migration", "wrap-up", "pack", "journal-section")
PACK_BYTES = 60_000
PACK_DRIFT_LINES = 100
MOST_SESSION_JOURNALS = 2000

FOUNDING = (
    "You are the first adept for {slug}. {setting}Create {folder} with `fleet adepts found "
    "{slug} --summary ... --covers ...`, study that code, and map it in key-files.md. "
    "Write handoff.md, with verified-at, and a genesis entry before you take a question."
)
SUCCESSOR = (
    "You take over as the adept for {title}, in {folder}. {setting}Read what `fleet adepts "
    "pack {slug}` prints, and nothing more. Check whatever it says has drifted, add a short "
    "genesis entry to the journal, and rewrite handoff.md. Then wait for questions."
)
MIGRATION = (
    "You are the adept for {slug}, and {folder} is still in the old one-file layout. "
    "{setting}Preview `fleet adepts migrate {slug}`, then run it with --apply. It only moves "
    "text: mend the summary and covers yourself, check key-files.md against the code, and "
    "only then set verified-at."
)
WRAP_UP = (
    "This session is ending. Bring {folder}/handoff.md up to date, add a last journal "
    "entry, and answer with the state of your domain in one line."
)


def brief(pad: Pad, slug: str, kind: str = "auto", journal: str = "") -> str:
    if kind not in KINDS:
        raise Problem("unknown-brief", f"Use one of: {', '.join(KINDS)}.")
    if kind == "auto":
        kind = fitting_kind(pad, slug)
    blanks = {"slug": slug, "folder": pad.inside("adepts", slug), "setting": setting(pad, journal)}
    if kind == "founding":
        return FOUNDING.format(**blanks)

    domain = find(pad, slug)
    if kind == "pack":
        return pack(pad, domain)
    if kind == "journal-section":
        return f"## Adepts\n\n{journal_line(domain)}"
    if kind == "wrap-up":
        return WRAP_UP.format(**blanks)
    if kind == "migration":
        return MIGRATION.format(**blanks)
    if domain.has_moved:
        detail = f"{slug} is {domain.status}. Use {', '.join(domain.related)}."
        raise Problem("domain-moved", detail, 409)
    return SUCCESSOR.format(title=domain.title, **blanks)


def fitting_kind(pad: Pad, slug: str) -> str:
    if not pad.inside("adepts", slug).exists():
        return "founding"
    return "migration" if find(pad, slug).unmigrated else "successor"


def setting(pad: Pad, journal: str) -> str:
    sentences = ""
    branch = git.answer(pad.checkout, "branch", "--show-current")
    if branch:
        sentences += f"The branch is {branch}. "
    if journal:
        sentences += f"The session journal is {journal}. "
    return sentences


def journal_line(domain: Domain) -> str:
    role = f"successor (session {domain.sessions + 1})" if domain.sessions else "founding"
    return f"- {domain.slug} — {role} — {domain.summary} — adepts/{domain.slug}/handoff.md"


def pack(pad: Pad, domain: Domain) -> str:
    """The index, the handoff, the drift, the must-reads and the entries that the handoff names."""
    index, handoff, *others = packed_files(pad, domain)
    drift = shortened(coverage.drift_text(coverage.drift(pad, domain)))
    blocks = [index, handoff, ("drift", drift), *others]
    return "\n\n".join(f"===== {name} =====\n{text}" for name, text in blocks)


def packed_files(pad: Pad, domain: Domain) -> Iterator[tuple[str, str]]:
    room = PACK_BYTES
    for name in names_to_pack(pad, domain):
        try:
            text = pad.read("adepts", domain.slug, name).strip()
        except Problem as problem:
            text = f"({problem})"
        size = len(text.encode())
        if size > room:
            yield name, "(Left out for length. Read it if you need it.)"
        else:
            room -= size
            yield name, text


def names_to_pack(pad: Pad, domain: Domain) -> list[str]:
    must_reads = [entry.path for entry in read_index(pad, domain).must_reads]
    named = names_in(pad.read_or_empty("adepts", domain.slug, domain.handoff_name))
    entries = [
        name for name in domain.journal if name in named or posixpath.basename(name) in named
    ]
    return list(dict.fromkeys([domain.index_name, domain.handoff_name, *must_reads, *entries]))


def shortened(drift: str) -> str:
    lines = drift.split("\n")
    if len(lines) <= PACK_DRIFT_LINES:
        return drift
    return "\n".join([*lines[:PACK_DRIFT_LINES], "  and more"])


def sessions_using(pad: Pad, slug: str) -> list[Mention]:
    """Lines about this adept in the `## Adepts` sections of the session journals."""
    mention = re.compile(rf"\s*[-*+]\s+[*`]*{re.escape(slug)}[*`]*(\s+[—–-]|:)", re.IGNORECASE)
    newest_first = sorted(pad.inside("journals").glob("*.md"), reverse=True)
    found = []
    for path in newest_first[:MOST_SESSION_JOURNALS]:
        try:
            text = pad.read("journals", path.name)
        except Problem:
            continue
        if slug not in text:
            continue
        for line in filter(mention.match, adepts_section(text)):
            found.append(Mention(path=f"journals/{path.name}", line=line.lstrip("-*+ ")))
    return found


def adepts_section(text: str) -> Iterator[str]:
    inside = False
    for line in scan(text).lines:
        if line.prose.startswith("#"):
            inside = line.prose.strip("# :").lower() == "adepts"
        elif inside:
            yield line.prose
