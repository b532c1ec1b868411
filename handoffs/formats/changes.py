"""A repository then against now, in the words of a briefing."""

from collections.abc import Iterator

from fleet.repo import fingerprints
from fleet.repo.anchors import LONGEST_VALUE, Anchors, dirty_count, inventory
from fleet.repo.fingerprints import Verdict
from fleet.text import some

MOST_COMMITS = 20


def drift(then: Anchors, now: Anchors) -> list[str]:
    """What changed, and what could not be checked. Empty only if every probe agreed."""
    failed = then.get("failed", {}) | now.get("failed", {})
    lines = [f"Unverified ({name}): {why}" for name, why in failed.items()]
    if "git" not in failed:
        lines += history_drift(then, now)
    lines += file_drift(then, now)

    new_lists = listed(now)
    for (came, went), names in listed(then).items():
        if (came, went) in new_lists:
            lines += naming(came, without(new_lists[came, went], names))
            lines += naming(went, without(names, new_lists[came, went]))

    new_values = values(now)
    for name, old in values(then).items():
        new = new_values.get(name, old)
        if len(old) == LONGEST_VALUE and new.startswith(f"{old}…"):
            why = f"only its first {LONGEST_VALUE} characters were recorded"
            lines.append(f"Unverified ({name}): {why}.")
        elif new != old:
            lines.append(f"{name}: was {old}, is now {new}.")
    return lines


def condensed(then: Anchors, now: Anchors) -> Anchors:
    """`now` with its inventory replaced by what that tells, so that a snapshot keeps only one."""
    if "inventory" not in now:
        return now
    smaller = now.copy()
    smaller["file_drift"] = list(file_drift(then, now))
    del smaller["inventory"]
    return smaller


def history_drift(then: Anchors, now: Anchors) -> Iterator[str]:
    if then["branch"] != now["branch"]:
        yield f"Branch: was {then['branch']}, is now {now['branch']}."
    if then["tip"] == now["tip"]:
        return
    moved = f"Tip: was {then['tip'][:7] or 'no commit'}, is now {now['tip'][:7] or 'no commit'}."
    yield f"{moved} {whereabouts(then, now)}" if now.get("rewritten") else moved
    commits = now.get("new_commits", now["commits"])
    for commit in commits[:MOST_COMMITS]:
        yield f"New commit: {commit[:160]}"
    if len(commits) > MOST_COMMITS:
        yield "There are more commits; see `git log`."


def whereabouts(then: Anchors, now: Anchors) -> str:
    """Of the snapshot's commits, which the current branch's history lacks."""
    holders = now.get("holders", [])
    if not holders:
        return f"The old tip is not in this branch's history. See `git log {then['tip'][:7]}`."
    said = []
    first = holders[0]
    if first["how"] != "commits":
        share = "The" if first["how"] == "all" else "Most of the"
        place = "this branch," if first["branch"] == now["branch"] else "branch"
        said.append(
            f"{share} snapshot's work is on {place} {first['branch']}, squashed or rebased."
        )
    if names := [holder["branch"] for holder in holders if holder["how"] == "commits"]:
        said.append(f"The snapshot's commits are on {', '.join(names)}.")
    return " ".join(said)


def file_drift(then: Anchors, now: Anchors) -> Iterator[str]:
    if "file_drift" in now:
        yield from now["file_drift"]
        return
    old = inventory(then)
    new = inventory(now)
    if "files" in then and "files" in now:
        still_dirty = set(old.dirty) & set(new.dirty)
        no_longer_dirty = set(old.dirty) - still_dirty
        changed, unverified = [], []
        for name in dict.fromkeys([*old.files, *old.dirty]):
            before = old.files.get(name)
            verdict = fingerprints.compare(before, new.files.get(name))
            # The only folder that git lists is another repository, and we do not look inside it.
            is_nested_repository = name in still_dirty and before == fingerprints.FOLDER
            is_unread = verdict is Verdict.UNVERIFIED and name not in no_longer_dirty
            if verdict is Verdict.CHANGED:
                changed.append(name)
            elif is_nested_repository or is_unread:
                unverified.append(name)
        yield from naming("Cited or uncommitted files that changed", changed)
        yield from naming("Unverified (not read in full, so they may have changed)", unverified)
    if "dirty" in then and "dirty" in now:
        # Absence from a list that was cut short proves nothing.
        if len(old.dirty) == dirty_count(then):
            yield from naming("Newly uncommitted", without(new.dirty, old.dirty))
        if len(new.dirty) == dirty_count(now):
            yield from naming("No longer uncommitted", without(old.dirty, new.dirty))


def listed(anchors: Anchors) -> dict[tuple[str, str], list[str]]:
    """Each list that was probed, by the words for a name that joins it and one that leaves it."""
    lists = {}
    if "shipped" in anchors:
        lists["Specs shipped", "Specs no longer shipped"] = anchors["shipped"]
    if "ongoing" in anchors:
        lists["Specs begun", "Specs no longer ongoing"] = anchors["ongoing"]
    if "items" in anchors:
        lists["Items opened", "Items closed"] = [item["id"] for item in anchors["items"]]
    return lists


def values(anchors: Anchors) -> dict[str, str]:
    statuses = {f"Item {item['id']}": item["status"] for item in anchors.get("items", [])}
    gates = {f"Gate {name}": command for name, command in anchors.get("gates", {}).items()}
    return statuses | gates | anchors.get("project", {})


def without(names: list[str], others: list[str]) -> list[str]:
    unwanted = set(others)
    return [name for name in names if name not in unwanted]


def naming(label: str, names: list[str]) -> Iterator[str]:
    if names:
        yield f"{label}: {some(names)}."
