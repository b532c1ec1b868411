"""What an adept is told when it starts and stops, and what it reads."""

import posixpath
import re
import shlex

from adepts.workpad import drift, references, refreshing, texts, writing
from adepts.workpad.answers import Mention
from adepts.workpad.domains import Domain, find, verified_at
from adepts.workpad.files import Pad
from adepts.workpad.index import read_index
from fleet.errors import Problem
from fleet.home import fleet_command
from fleet.repo import git
from fleet.text.lines import scan

KINDS = (
    "auto",
    "founding",
    "successor",
    "migration",
    "wrap-up",
    "pack",
    "journal-section",
    "update",
)
PACK_BYTES = 60_000
PACK_DRIFT_LINES = 50  # of commits, and again of files
TASK_DRIFT_LINES = 15
MOST_SESSION_JOURNALS = 2000

RECORD = "`{fleet} adepts refresh {slug} --topic genesis --verified --journal '...' --state '...'`"
FOUNDING = (
    "You are the first adept for {slug}. {setting}{first_step}, and map it in key-files.md. "
    f"Before you take a question, record what you found and where the domain stands: {RECORD}."
)
CREATE = (
    "Create {folder} with `{fleet} adepts found {slug} --summary ... --covers ...`, study that code"
)
STUDY = "Its folder is {folder}. Read `{fleet} adepts pack {slug}`, study the code that it covers"
TAKE_OVER = (
    "You take over as the adept for {title}, in {folder}. {setting}Read what `{fleet} adepts "
    "pack {slug}` prints, and nothing more. Check whatever it says has drifted, or all of the "
    "documents if drift is unknown, and correct them. What handoff.md has in flight goes into "
    f"the documents once it is merged. Then record what you found: {RECORD}."
)
SUCCESSOR = f"{TAKE_OVER} Then wait for questions."
MIGRATION = (
    "You are the adept for {slug}, and {folder} is still in the old one-file layout. "
    "{setting}Preview `{fleet} adepts migrate {slug}`, then run it as it says. It only moves "
    "text: mend the summary and covers yourself, check key-files.md against the code, and "
    "only then run `{fleet} adepts handoff {slug} --verified`."
)
WRAP_UP = (
    "This session is ending. Bring {folder}/handoff.md and the journal up to date with "
    "`{fleet} adepts refresh {slug} --journal '...' --state '...'`, and answer with the state of "
    "your domain in one line."
)


def brief(pad: Pad, slug: str, kind: str, journal: str) -> str:
    if kind not in KINDS:
        raise Problem("unknown-brief", f"Use one of: {', '.join(KINDS)}.")
    folder = pad.inside("adepts", slug)
    branch = git.answer(pad.checkout, "branch", "--show-current")
    setting = f"The branch is {branch}. " if branch else ""
    setting += f"The session journal is {journal}. " if journal else ""
    blanks = {"slug": slug, "folder": folder, "setting": setting, "fleet": fleet_command()}
    if kind in ("auto", "founding") and not folder.exists():
        writing.check_slug(slug)
        return FOUNDING.format(first_step=CREATE.format(**blanks), **blanks)

    domain = find(pad, slug)
    if kind == "pack":
        return pack(pad, domain)
    if kind == "journal-section":
        role = f"successor (session {domain.sessions + 1})" if domain.sessions else "founding"
        return f"## Adepts\n\n- {slug} — {role} — {domain.summary} — adepts/{slug}/handoff.md"
    if kind == "wrap-up":
        return WRAP_UP.format(**blanks)

    if domain.has_moved:
        raise domain.moved()
    if kind == "update":
        return update(pad, domain)
    if kind == "auto":
        kind = fitting_start(pad, domain)
    if kind == "founding":
        return FOUNDING.format(first_step=STUDY.format(**blanks), **blanks)
    if kind == "migration":
        return MIGRATION.format(**blanks)
    return SUCCESSOR.format(title=domain.title, **blanks)


def command(step: str, slug: str) -> str:
    return f"{fleet_command()} adepts {step} {shlex.quote(slug)}"


def update(pad: Pad, domain: Domain) -> str:
    """A task for any agent of the repository, so it names the folder in that agent's worktree."""
    is_in_each_worktree = pad.own_folder and git.is_tracked(pad.checkout, pad.own_folder)
    folder = pad.root / domain.folder
    place = folder.relative_to(pad.checkout) if is_in_each_worktree else folder
    blanks = {"slug": domain.slug, "folder": place, "setting": "", "fleet": fleet_command()}
    found = drift.text(drift.of_one(pad, domain), TASK_DRIFT_LINES)
    return texts.paragraphs(
        [
            texts.update_title(domain.slug),
            TAKE_OVER.format(title=domain.slug, **blanks) + " Change no code.",
            "This is its drift when the task was queued. The subjects are their authors' words:",
            "\n".join(f"> {line[:200]}" for line in found.split("\n")),
        ]
    )


def fitting_start(pad: Pad, domain: Domain) -> str:
    """Others may add to a journal, or refresh the state, before any adept has started."""
    if domain.unmigrated:
        return "migration"
    handoff = pad.read_or_nothing(domain.folder, domain.handoff_name)
    is_unmapped = pad.read_or_nothing(domain.folder, texts.KEY_FILES) == texts.key_files(
        domain.title
    )
    has_started = verified_at(pad, domain) or any("genesis" in name for name in domain.journal)
    is_new = texts.JUST_FOUNDED in handoff or is_unmapped
    return "founding" if is_new and not has_started else "successor"


def offered(pad: Pad, domain: Domain) -> list[str]:
    """The briefs that are true of this domain as it is now."""
    if domain.broken or domain.has_moved:
        return []
    start = fitting_start(pad, domain)
    if domain.unmigrated:
        return [start]
    return [start, "pack", "wrap-up", "journal-section"]


def pack(pad: Pad, domain: Domain) -> str:
    """The index, the handoff, the drift, the must-reads and the entries that the handoff names."""
    names = [domain.index_name, domain.handoff_name]
    names += [entry.path for entry in read_index(pad, domain).must_reads]
    handoff = pad.read_or_nothing(domain.folder, domain.handoff_name)
    named = references.names(handoff)
    names += [name for name in domain.journal if name in named or posixpath.basename(name) in named]
    blocks = []
    room = PACK_BYTES
    for name in dict.fromkeys(names):
        text = packed_text(pad, domain, name)
        if len(text.encode()) > room:
            text = "(Left out for length. Read it if you need it.)"
        else:
            room -= len(text.encode())
        blocks.append((name, text))
    moved = drift.text(drift.of_one(pad, domain), PACK_DRIFT_LINES)
    for branch in refreshing.merged_since(pad, handoff):
        moved += f"\n  The branch {branch} is listed as in flight, but its commits are merged now."
    blocks.insert(2, ("drift", moved))
    return "\n\n".join(f"===== {name} =====\n{text}" for name, text in blocks)


def packed_text(pad: Pad, domain: Domain, name: str) -> str:
    is_in_the_workpad = references.path_of(pad, domain.folder, name)
    is_code = not is_in_the_workpad and references.is_in_the_repository(pad, domain.folder, name)
    if is_code or references.is_outside(name):
        return "(This is not in the workpad. Read it where it lies.)"
    if name.endswith("/"):
        return "(This is a folder. Read what you need of it.)"
    try:
        return pad.read_loosely(domain.folder, name).strip()
    except Problem as problem:
        return f"({problem})"


def sessions_using(pad: Pad, slug: str) -> list[Mention]:
    """Lines about this adept in the `## Adepts` sections of the session journals."""
    mention = re.compile(rf"\s*[-*+]\s+[*`]*{re.escape(slug)}[*`]*(\s+[—–-]|:)", re.IGNORECASE)
    newest_first = sorted(pad.inside("journals").glob("*.md"), reverse=True)
    found = []
    for path in newest_first[:MOST_SESSION_JOURNALS]:
        text = pad.read_or_nothing("journals", path.name)
        if slug not in text:
            continue
        is_in_the_section = False
        for line in scan(text).lines:
            if line.prose.startswith("#"):
                is_in_the_section = line.prose.strip("# :").lower() == "adepts"
            elif is_in_the_section and mention.match(line.prose):
                found.append(Mention(path=f"journals/{path.name}", line=line.prose.lstrip("-*+ ")))
    return found
