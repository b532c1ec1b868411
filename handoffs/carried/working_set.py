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
HEADINGS = {
    Sort.BRANCH: "Branches",
    Sort.COMMIT: "Commits",
    Sort.LINK: "Links",
    Sort.TEST: "Tests were run with",
}
MOST_SHOWN = {Sort.BRANCH: 3, Sort.TEST: 3, Sort.COMMIT: 20, Sort.LINK: 10}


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

        Files that were only read are listed under what their paths share, which halves their bytes.
        """
        lines: dict[str, list[str]] = {
            heading: [] for heading in (CHANGED, *HEADINGS.values(), SEEN)
        }
        for sort, name in self.ranked():
            if known and f"`{name}`" in known:
                continue
            if sort != Sort.FILE:
                heading = HEADINGS[sort]
            elif name in self.changes:
                heading = CHANGED
            elif name.count("/") < 3:
                heading = SEEN
            else:
                above = name.rsplit("/", 2)[0]
                heading, name = f"Seen under `{above}/`", name[len(above) + 1 :]
            names = lines.get(heading, [])
            if len(names) == MOST_SHOWN.get(sort):
                continue
            room -= len((name if names else f"- {heading}: {name}").encode()) + 3
            if room < 0:
                break
            names.append(name)
            lines[heading] = names
        return "\n".join(
            f"- {head}: `{'` `'.join(names)}`" for head, names in lines.items() if names
        )


def short_form(name: Name) -> Name:
    sort, text = name
    if sort == Sort.FILE:
        return sort, text.rpartition("/")[2]
    return (sort, text[:SHORT_HASH]) if sort == Sort.COMMIT else name
