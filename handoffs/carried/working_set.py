"""The names that an agent has worked with, ranked by use and recency."""

from collections.abc import Iterable
from math import log2
from typing import Any

from handoffs.carried.names import Name, Sort

MOST_NAMES = 240
SPARE_NAMES = 80  # gather before the least used are forgotten
HALF_LIFE = 60  # tool calls, after which a use counts half
SHORT_HASH = 7
CHANGED = "Files changed"
SEEN = "Files read or seen"
SEEN_IN_SHORT = "More files seen, by the ends of their paths"
HEADINGS = {
    Sort.BRANCH: "Branches",
    Sort.COMMIT: "Commits, or ids like them",
    Sort.LINK: "Links",
    Sort.TEST: "Tests were run with",
}
MOST_SHOWN = {Sort.BRANCH: 3, Sort.TEST: 3, Sort.COMMIT: 15, Sort.LINK: 10}


class WorkingSet:
    """A rank is the logarithm of the uses, of which later ones weigh more. So none has to be aged."""

    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        stored = stored or {}
        self.calls: int = stored.get("calls", 0)
        self.ranks: dict[Name, float] = {}
        self.changes: dict[str, int] = {}  # by path
        for sort, text, rank, changes in stored.get("names", []):
            self.ranks[Sort(sort), text] = rank
            if changes:
                self.changes[text] = changes
        self.latest = {short_form(name): name for name in self.ranks}

    def stored(self) -> dict[str, Any]:
        names = [[*name, rank, self.changes.get(name[1], 0)] for name, rank in self.ranks.items()]
        return {"calls": self.calls, "names": names}

    def note(self, names: Iterable[Name], weight: float = 1, is_exact: bool = False) -> None:
        """Unless it is exact, `b.py` stands for an `a/b.py` that is known."""
        now = self.calls / HALF_LIFE
        for name in names:
            short = short_form(name)
            if name not in self.ranks and (known := self.latest.get(short)):
                if name[0] == Sort.COMMIT or (not is_exact and known[1].endswith(f"/{name[1]}")):
                    name = known
                elif name[1].endswith(f"/{known[1]}") and known[1] not in self.changes:
                    self.ranks[name] = self.ranks.pop(known)
            before = 2 ** (self.ranks.pop(name) - now) if name in self.ranks else 0
            self.ranks[name] = round(now + log2(before + weight), 3)
            self.latest[short] = name
        if len(self.ranks) > MOST_NAMES + SPARE_NAMES:
            for name in self.ranked()[MOST_NAMES:]:
                del self.ranks[name]
                self.changes.pop(name[1], None)
            self.latest = {short_form(name): name for name in self.ranks}

    def count_change(self, path: str, by: int) -> None:
        """A call that turns out to have failed takes its change back."""
        count = self.changes.pop(path, 0) + by
        if count > 0 and (Sort.FILE, path) in self.ranks:
            self.changes[path] = count

    def ranked(self) -> list[Name]:
        return sorted(self.ranks, key=self.ranks.__getitem__, reverse=True)

    def text(self, room: int, known: str = "") -> str:
        """As many of the foremost names as there is room for, but for those in the `known` text.

        Of the files that matter less, a folder and a name are enough to find them by.
        """
        headings = (CHANGED, SEEN, SEEN_IN_SHORT, *HEADINGS.values())
        lines: dict[str, dict[str, None]] = {heading: {} for heading in headings}
        for_whole_paths = room // 3
        for sort, name in self.ranked():
            if known and f"`{name}`" in known:
                continue
            if sort != Sort.FILE:
                heading = HEADINGS[sort]
            elif name in self.changes:
                heading = CHANGED
            elif for_whole_paths > 0 or name.count("/") < 2:
                heading = SEEN
            else:
                heading, name = SEEN_IN_SHORT, "/".join(name.rsplit("/", 2)[1:])
            names = lines[heading]
            if name in names or len(names) == MOST_SHOWN.get(sort):
                continue
            cost = len(name.encode()) + 3 + (0 if names else len(heading) + 4)
            if cost > room:
                break
            room -= cost
            for_whole_paths -= cost
            names[name] = None
        shown = (f"- {heading}: `{'` `'.join(names)}`" for heading, names in lines.items() if names)
        return "\n".join(shown)


def short_form(name: Name) -> Name:
    sort, text = name
    if sort == Sort.FILE:
        return sort, text.rpartition("/")[2]
    return (sort, text[:SHORT_HASH]) if sort == Sort.COMMIT else name
