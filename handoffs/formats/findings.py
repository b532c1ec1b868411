"""A document against its repository, and the words for what a probe found."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from fleet.repo import fingerprints
from fleet.repo.anchors import Anchors, dirty_count, inventory
from fleet.repo.branches import DETACHED, TRUNKS
from fleet.text import some
from handoffs.formats.assertions import Assertion, Fact
from handoffs.formats.claims import Claims, claims
from handoffs.formats.document import Document

UNPROBED = "Everything from"  # the subject of a finding that a probe failed
ADMITS_UNCOMMITTED = re.compile(
    r"(?i)\b(?:is|are|still|remains?)(?<!nothing is)(?<!nothing remains) uncommitted|\bnot (?:yet )?committed"
)
ADMITS_UNTRACKED = re.compile(r"(?i)(?<!no )(?<!or )(?<!nothing )untracked")


class Mismatch(StrEnum):
    CONFLICT = "conflict"
    UNVERIFIABLE = "unverifiable"
    OMITTED = "omitted"


class Difference(NamedTuple):
    kind: str  # a Mismatch
    subject: str
    claimed: str
    actual: str

    def __str__(self) -> str:
        if self.kind == Mismatch.OMITTED:
            return f"{self.subject} is in progress ({self.actual}), and is not mentioned."
        if self.kind == Mismatch.UNVERIFIABLE:
            return f"{self.subject} {self.claimed} is unverified: {self.actual}."
        return f"{self.subject}: written as {self.claimed}, but the repository has {self.actual}."


def differences(
    document: Document, anchors: Anchors, claimed: Claims | None = None
) -> Iterator[Difference]:
    claimed = claimed or claims(document)
    failed = anchors.get("failed", {})
    for name, why in failed.items():
        yield Difference(Mismatch.UNVERIFIABLE, UNPROBED, name, why)
    if "git" not in failed:
        said = [each for each in claimed.state if is_here(each.place, anchors)]
        wrong_branch = against_branch(said, anchors)
        if wrong_branch:  # what it says of that branch, it means of the one that it is on
            yield wrong_branch
            said = [
                each._replace(branch="") if each.branch == wrong_branch.claimed else each
                for each in said
            ]
        said = [each._replace(branch=each.branch or anchors["branch"]) for each in said]
        yield from against_tips(said, anchors)
        yield from against_tree(said, document, anchors)
        yield from against_remote(said, anchors)
        tips = [each.value for each in said if each.fact is Fact.TIP]
        for sha in claimed.shas:
            if sha not in anchors["known_commits"] and sha not in tips:
                why = "this repository does not have it"
                yield Difference(Mismatch.UNVERIFIABLE, "Commit", sha, why)
    for path in anchors.get("absent", []):
        yield Difference(
            Mismatch.UNVERIFIABLE, "Path", path, "it is not in the worktree, or on any branch"
        )

    for name, value in anchors.get("project", {}).items():
        stated = document.stated(name)
        if stated and stated != value:
            yield Difference(Mismatch.CONFLICT, name, stated, value)
    yield from against_tracker(document, claimed, anchors)


def is_here(place: str, anchors: Anchors) -> bool:
    """Whether a folder or a repository that the document names is the one that was probed."""
    root = anchors.get("root", "")
    place = place.rstrip("/.").removesuffix(".git")
    if place.startswith(("/", "~")):
        return root.endswith(place.removeprefix("~"))
    names = [each.rpartition("/")[2].lower() for each in (root, anchors.get("repository", ""))]
    return not place or place.rpartition("/")[2].lower() in names


# A document that also says what is true is speaking of two things, or of two times. So each of
# these finds a conflict only if none of the assertions of its kind holds.


def against_branch(said: list[Assertion], anchors: Anchors) -> Difference | None:
    def names(fact: Fact) -> list[str]:
        return [each.value for each in said if each.fact is fact]

    branch, listed = anchors["branch"], names(Fact.BRANCH_LISTED)
    if branch in [*names(Fact.ON_BRANCH), *names(Fact.ON_NAME), *listed]:
        return None
    tips = anchors.get("tips", {})
    wrong = names(Fact.ON_BRANCH) + [name for name in names(Fact.ON_NAME) if name in tips]
    wrong += listed if len(listed) == 1 else []
    if branch == DETACHED:  # as after checking out `origin/main`, which is fairly "being on" it
        wrong = [name for name in wrong if anchors["tip"] not in tips.get(name, [])]
    return Difference(Mismatch.CONFLICT, "Branch", wrong[0], branch) if wrong else None


def against_tips(said: list[Assertion], anchors: Anchors) -> Iterator[Difference]:
    for branch, tips in (anchors.get("tips", {}) | {anchors["branch"]: [anchors["tip"]]}).items():
        shas = [each.value for each in said if each.fact is Fact.TIP and each.branch == branch]
        if shas and not any(tip.startswith(sha) for tip in tips for sha in shas):
            subject = "Tip" if branch == anchors["branch"] else f"Tip of {branch}"
            yield Difference(Mismatch.CONFLICT, subject, shas[0], tips[0][:7] or "no commits")


def against_tree(
    said: list[Assertion], document: Document, anchors: Anchors
) -> Iterator[Difference]:
    facts = {each.fact for each in said if each.branch == anchors["branch"]}
    if not facts & {Fact.CLEAN, Fact.COMMITTED, Fact.DIRTY}:
        return
    if ADMITS_UNCOMMITTED.search(document.text):  # so "the work is committed" is of a part
        facts.discard(Fact.COMMITTED)
    says_clean = facts & {Fact.CLEAN, Fact.COMMITTED}
    if Fact.DIRTY in facts:
        if not says_clean and not dirty_count(anchors):
            yield Difference(Mismatch.CONFLICT, "Working tree", "not clean", "nothing uncommitted")
        return
    dirty = anchors.get("dirty", [])
    tracked = max(dirty_count(anchors) - anchors.get("untracked_count", 0), 0)
    denying = [] if anchors.get("has_filters") else dirty[:tracked]
    if says_clean and not ADMITS_UNTRACKED.search(document.text):
        # To have committed all of one's work says nothing of files that one never mentions.
        denying += [
            name
            for name in dirty[tracked:]
            if Fact.CLEAN in facts or name.rpartition("/")[2] in document.text
        ]
    if says_clean and denying:
        total = len(denying) + dirty_count(anchors) - len(dirty)
        actual = f"uncommitted changes in {some(denying, 5, total)}"
        yield Difference(Mismatch.CONFLICT, "Working tree", "clean", actual)


def against_remote(said: list[Assertion], anchors: Anchors) -> Iterator[Difference]:
    for branch, pushed in anchors.get("pushed", {}).items():
        facts = {each.fact for each in said if each.branch == branch}
        count, is_on_remote = pushed["unpushed"], pushed["is_on_remote"]
        if Fact.UNPUSHED in facts:
            # On the trunk, or with work still to commit, "not pushed" may speak of that work.
            is_all_there = is_on_remote and not count and not dirty_count(anchors)
            if is_all_there and Fact.PUSHED not in facts and branch not in TRUNKS:
                yield Difference(Mismatch.CONFLICT, "Remote", "not pushed", f"{branch} all pushed")
        elif count and (Fact.PUSHED in facts or (Fact.PUSHED_ONCE in facts and not is_on_remote)):
            commits = "1 commit" if count == 1 else f"{count} commits"
            actual = f"{commits} on {branch} that no remote is known to have"
            yield Difference(Mismatch.CONFLICT, "Remote", "pushed", actual)


def against_tracker(document: Document, claimed: Claims, anchors: Anchors) -> Iterator[Difference]:
    items = {item["id"]: item for item in anchors.get("items", [])}
    prefixes = {name.rpartition("-")[0] for name in items}
    for name, finished in claimed.finished.items():
        is_open = name in items
        looks_like_an_item = name.rpartition("-")[0] in prefixes
        if finished and is_open:
            yield Difference(Mismatch.CONFLICT, f"Item {name}", "finished", items[name]["status"])
        elif not finished and not is_open and looks_like_an_item:
            yield Difference(Mismatch.CONFLICT, f"Item {name}", "unfinished", "no such open item")
    for name, item in items.items():
        mention = rf"(?<![\w-]){re.escape(name)}(?![\w-])"
        if item["status"] == "in_progress" and not re.search(mention, document.text):
            yield Difference(Mismatch.OMITTED, f"Item {name}", "", item["title"])


def uncommitted(anchors: Anchors) -> str:
    return some(anchors.get("dirty", []), total=dirty_count(anchors))


def work_mark(anchors: Anchors | None) -> object:
    """A value that is equal for two probes only if they found the same work in the repository."""
    anchors = anchors or Anchors()
    dirty, files = inventory(anchors)
    contents = {name: fingerprints.shorten(files.get(name, "")) for name in dirty}
    return anchors.get("tip"), dirty_count(anchors), contents, anchors.get("items")
