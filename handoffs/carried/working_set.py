"""The names that an agent has worked with, ranked by use and recency."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from handoffs.carried.names import Name, Sort
from handoffs.carried.words import as_code
from handoffs.formats.parts import size

MOST_NAMES = 200
HALF_LIFE = 60  # tool calls, after which a use counts half
CHANGED = "Files changed"
HEADINGS = {
    Sort.FILE: "Files read or named",
    Sort.BRANCH: "Branches",
    Sort.COMMIT: "Commits",
    Sort.LINK: "Links",
    Sort.TEST: "Tests were run with",
}
MOST_SHOWN = {Sort.BRANCH: 3, Sort.TEST: 3}


@dataclass(slots=True)
class Use:
    weight: float  # as it was at that call
    call: int
    changes: int = 0


class WorkingSet:
    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        stored = stored or {}
        self.calls: int = stored.get("calls", 0)
        self.uses = {(Sort(sort), name): Use(*use) for sort, name, *use in stored.get("uses", [])}

    def stored(self) -> dict[str, Any]:
        uses = [[*name, use.weight, use.call, use.changes] for name, use in self.uses.items()]
        return {"calls": self.calls, "uses": uses}

    def weight_of(self, name: Name) -> float:
        use = self.uses[name]
        return float(use.weight * 0.5 ** ((self.calls - use.call) / HALF_LIFE))

    def note(self, names: Iterable[Name], weight: float) -> None:
        for name in names:
            if use := self.uses.get(name):
                use.weight, use.call = round(self.weight_of(name) + weight, 3), self.calls
            else:
                self.uses[name] = Use(round(weight, 3), self.calls)
        if len(self.uses) > MOST_NAMES * 3 // 2:
            self.uses = {name: self.uses[name] for name in self.ranked()[:MOST_NAMES]}

    def count_change(self, path: str, by: int) -> None:
        if use := self.uses.get((Sort.FILE, path)):
            use.changes += by

    def ranked(self) -> list[Name]:
        return sorted(self.uses, key=self.weight_of, reverse=True)

    def changed(self) -> list[str]:
        return [name[1] for name in self.ranked() if self.uses[name].changes > 0]

    def lines(self, room: int) -> list[str]:
        """A line for each sort, with as many of the foremost names as there is room for."""
        shown: dict[str, list[str]] = {heading: [] for heading in (CHANGED, *HEADINGS.values())}
        for sort, name in self.ranked():
            heading = CHANGED if self.uses[sort, name].changes > 0 else HEADINGS[sort]
            names = shown[heading]
            if len(names) == MOST_SHOWN.get(sort):
                continue
            code = as_code(name)
            room -= size(code) + 1 + (0 if names else len(heading) + 4)
            if room < 0:
                break
            names.append(code)
        return [f"- {heading}: {' '.join(names)}" for heading, names in shown.items() if names]
