"""What changed in domains' code since their notes were checked. One walk of history serves all.

It is built from `covers`. The command that a handoff.md may hold is never run.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from adepts.workpad import checkouts, pathspecs
from adepts.workpad.answers import Drift, DriftInShort
from adepts.workpad.coverage import Coverage
from adepts.workpad.domains import Domain, verified_at
from adepts.workpad.files import Pad
from adepts.workpad.matching import Matcher
from fleet.repo import git

MOST_LISTED = 200  # commits
UNMERGED = " (not merged)"
IN_ONE_PIECE = {"GIT_FLUSH": "0"}  # or git wakes its reader for each commit
HEAD = 1  # its bit in `Commit.reached_from`


class Commit(NamedTuple):
    line: str  # its short id and its subject
    is_merge: bool
    reached_from: int  # a bit for each tip whose history has it
    files: list[str]


def of_one(pad: Pad, domain: Domain) -> Drift:
    """The documents describe the trunk, so a reader must see which commits that lacks."""
    [found] = of_all(pad, [domain])
    unmerged = checkouts.unmerged(pad.checkout) if found["commits"] else set()
    found["commits"] = [
        line + UNMERGED * (line.split()[0] in unmerged) for line in found["commits"]
    ]
    return found


def of_all(pad: Pad, domains: list[Domain]) -> list[Drift]:
    found = {domain.slug: unknown(pad, domain) for domain in domains}
    try:
        measure(pad, [each for each in domains if not found[each.slug]["why"]], found)
    except git.ProbeFailed as error:
        return [
            each | {"state": "unknown", "why": each["why"] or str(error)} for each in found.values()
        ]
    return list(found.values())


def unknown(pad: Pad, domain: Domain) -> Drift:
    sha = verified_at(pad, domain)
    return Drift(
        slug=domain.slug,
        verified_at=sha or None,
        state="unknown",
        why=obstacle(pad, domain, sha),
        commits=[],
        commit_count=0,
        uncommitted=[],
        files=[],
    )


def obstacle(pad: Pad, domain: Domain, sha: str) -> str:
    """Why drift cannot be told, if the files already show that."""
    if domain.broken:
        return f"The folder cannot be read: {domain.broken}."
    if domain.unmigrated:
        return "It is not migrated, so it has no covers."
    if not domain.covers:
        return f"It covers nothing. Add paths to `covers` in {domain.index_name}."
    if not sha:
        mend = f"`fleet adepts handoff {domain.slug} --verified`"
        unchecked = f"handoff.md has no verified-at. Check the documents, then run {mend}."
        return pad.flaw_of(domain.folder, domain.handoff_name) or unchecked
    return ""


def measure(pad: Pad, domains: list[Domain], found: dict[str, Drift]) -> None:
    shas = {domain.slug: found[domain.slug]["verified_at"] or "" for domain in domains}
    whole_ids = git.whole_ids(pad.checkout, list(shas.values()))
    for slug, sha in shas.items():
        if sha not in whole_ids:
            found[slug]["why"] = f"The repository has no commit {sha}."
    domains = [domain for domain in domains if shas[domain.slug] in whole_ids]
    if not domains:
        return

    specs = pathspecs.for_git(domains[0].covers) if len(domains) == 1 else []
    status = git.status(pad.checkout, *specs)
    bits = {sha: HEAD << place for place, sha in enumerate(set(whole_ids.values()), start=1)}
    tips = bits | {status.tip: bits.get(status.tip, 0) | HEAD}
    matcher = Matcher({domain.slug: domain.covers for domain in domains})
    notes = pad.own_folder  # or a domain would drift by writing its own handoff
    known: dict[str, set[str]] = {}

    def by_domain(paths: list[str]) -> dict[str, list[str]]:
        grouped = defaultdict(list)
        for path in paths:
            if path not in known:
                is_a_note = notes and path.startswith(notes)
                known[path] = set() if is_a_note else {slug for slug, _ in matcher.matches(path)}
            for slug in known[path]:
                grouped[slug].append(path)
        return grouped

    for commit in history(pad.checkout, tips, specs):
        is_here = bool(commit.reached_from & HEAD)
        for slug, paths in by_domain(commit.files).items():
            was_checked = bool(commit.reached_from & bits[whole_ids[shas[slug]]])
            if is_here != was_checked:  # the notes may also be ahead of this checkout
                found[slug]["files"] += paths
            if is_here and not was_checked and not commit.is_merge:
                found[slug]["commits"].append(commit.line)

    uncommitted, coverage = by_domain(status.dirty), Coverage(pad, [])
    for domain in domains:
        drift = found[domain.slug]
        drift["uncommitted"] = uncommitted[domain.slug]
        drift["files"] = sorted({*drift["files"], *drift["uncommitted"]})
        drift["commit_count"] = len(drift["commits"])
        del drift["commits"][MOST_LISTED:]
        if drift["files"]:
            drift["state"] = "drifted"
        elif coverage.unmatched(domain.covers) == pathspecs.included(domain.covers):
            drift["why"] = "Its covers match no file."
        else:
            drift["state"] = "current"


def history(checkout: Path, tips: dict[str, int], specs: list[str]) -> Iterator[Commit]:
    """Newest first, back to where the tips' histories meet. A merge lists what it alone changed."""
    if len(tips) == 1:
        return
    shared = git.answer(checkout, "merge-base", "--octopus", *tips)
    revisions = "".join(f"{each}\n" for each in [*tips, *(f"^{sha}" for sha in shared.split())])
    every_commit = ("--topo-order", "--full-history", "--sparse", "--no-follow", "--root")
    names = ("--name-only", "--no-renames", "--no-relative", "-c", "--format=%x00/%H %P%x00%h %s")
    words = ("log", "-z", "--stdin", *every_commit, *names, "--", *specs)
    reached = defaultdict(int, tips)
    log = git.git(checkout, *words, stdin=revisions, environment=IN_ONE_PIECE)
    for record in log.split("\0/")[1:]:
        ids, line, *files = record.split("\0")
        sha, *parents = ids.split()
        for parent in parents:
            reached[parent] |= reached[sha]
        if files:
            files[0] = files[0].removeprefix("\n")
        yield Commit(line, len(parents) > 1, reached[sha], [name for name in files if name])


def for_a_roster(pad: Pad, domains: list[Domain]) -> dict[str, DriftInShort]:
    """By slug, of those that are in use."""
    in_use = [each for each in domains if not (each.has_moved or each.broken or each.unmigrated)]
    return {each["slug"]: in_short(each) for each in of_all(pad, in_use)}


def phrases(drifts: dict[str, DriftInShort]) -> dict[str, str]:
    return {slug: phrase(each) for slug, each in drifts.items() if each["state"] != "unknown"}


def in_short(found: Drift) -> DriftInShort:
    counts = [(found["commit_count"], "commit"), (len(found["files"]), "file")]
    extent = ", ".join(f"{count} {noun}{'s' * (count > 1)}" for count, noun in counts if count)
    if found["uncommitted"]:
        extent += f" ({len(found['uncommitted'])} uncommitted)"
    return DriftInShort(state=found["state"], verified_at=found["verified_at"], extent=extent)


def phrase(drift: DriftInShort) -> str:
    if drift["state"] == "unknown":
        return "drift unknown"
    if drift["state"] == "current":
        return f"no drift since {drift['verified_at']}"
    return f"drifted since {drift['verified_at']}: {drift['extent']}"


def sentence(found: Drift, own_edit: str) -> str:
    """For an agent that has just touched a file. Its edit of that is no news to it."""
    if found["state"] == "unknown":
        return "It is unknown when they were last checked against the code."
    checked = f"since they were checked, at {found['verified_at']}"
    if found["state"] == "current":
        return f"Its code has not moved {checked}."
    if not found["commit_count"] and found["files"] == [own_edit]:
        return f"Only this file has changed {checked}."
    return f"Its code has moved {checked}: {in_short(found)['extent']}. Trust the code first."


def text(found: Drift, most: int | None = None) -> str:
    """With `most`, only so many commits and so many files."""
    title = f"{found['slug']}: {found['state']}"
    if found["state"] == "unknown":
        return f"{title}. {found['why']}"

    lines = [f"{title} since {found['verified_at']}"]
    commits = found["commits"][:most]
    lines += [f"  commit {commit}" for commit in commits]
    if found["commit_count"] > len(commits):
        lines.append(f"  (the newest {len(commits)} of {found['commit_count']} commits)")

    files = found["files"][:most]
    uncommitted = set(found["uncommitted"])
    for name in files:
        remark = " (uncommitted)" if name in uncommitted else ""
        lines.append(f"  verify again: {name}{remark}")
    if len(found["files"]) > len(files):
        mend = f"`fleet adepts drift {found['slug']}` lists all"
        lines.append(f"  ({len(files)} of {len(found['files'])} files; {mend})")
    if any(commit.endswith(UNMERGED) for commit in commits):
        lines.append(
            "  What is not merged is in flight, and stays out of the documents until it is."
        )
    return "\n".join(lines)
