"""Where agents have edited most with no domain, read from their transcripts."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from adepts.models import Use
from adepts.workpad.matching import WILDCARD, Matcher
from fleet.models import Session
from handoffs.models import Entry

LATEST_SESSIONS = 200
LATEST_EDITS = 3000  # in those
MOST_SUGGESTED = 5
LEAST_EDITS = 3
DEPTH = 2  # of the folders that name an area
# fmt: off
# These say where code lies, and not what it is about.
PLAIN_FOLDERS = frozenset({
    "__tests__", "app", "apps", "cmd", "crates", "internal", "java", "lib", "main", "packages",
    "pkg", "source", "spec", "src", "test", "tests",
})
# fmt: on


@dataclass
class Suggestion:
    """An area of the code, such as `src/billing/` with `tests/billing/`."""

    names: tuple[str, ...]
    folders: set[str] = field(default_factory=set)
    edits: int = 0
    session_ids: set[int] = field(default_factory=set)

    @property
    def slug(self) -> str:
        return "-".join(re.findall(r"[a-z0-9]+", " ".join(self.names).lower()))[:60] or "area"

    @property
    def covers(self) -> list[str]:
        return sorted(self.folders)

    @property
    def typed_covers(self) -> str:
        return ", ".join(f'"{folder}"' for folder in self.covers)

    @property
    def summary(self) -> str:
        return f"The code in {self.covers[0]}"

    @property
    def sessions(self) -> int:
        return len(self.session_ids)


def for_repository(repository: str, covers: Mapping[str, list[str]]) -> list[Suggestion]:
    """`covers` are those of its domains, by slug. Work in many sessions counts most."""
    in_worktrees = Use.objects.filter(workpad__repository=repository).values_list("domains")
    known = {slug: each["covers"] for (held,) in in_worktrees for slug, each in held.items()}
    known |= covers
    matcher = Matcher(known)
    areas: dict[tuple[str, ...], Suggestion] = {}
    for session_id, path in edited_files(repository):
        names, folder = area_of(path)
        if names and not any(matcher.matches(path)):
            area = areas.setdefault(names, Suggestion(names))
            area.folders.add(folder)
            area.edits += 1
            area.session_ids.add(session_id)
    fold_into_parents(areas)
    busy = [each for each in areas.values() if each.edits >= LEAST_EDITS and each.slug not in known]
    return sorted(busy, key=lambda each: (-each.sessions, -each.edits, each.slug))[:MOST_SUGGESTED]


def edited_files(repository: str) -> Iterator[tuple[int, str]]:
    """Each edit's session, and its file from the top of the worktree."""
    notes = Use.objects.filter(workpad__repository=repository).values_list("agent", "tops", "path")
    tops, workpads = defaultdict(list), []
    for agent_id, spellings, path in notes:
        tops[agent_id] = spellings
        workpads.append(f"{path}/adepts/")
    sessions = (
        Session.objects.filter(agent__repository=repository)
        .order_by("-pk")
        .values_list("pk", flat=True)
    )
    entries = Entry.objects.filter(
        session__in=list(sessions[:LATEST_SESSIONS]), edits__isnull=False, rewound=False
    )
    columns = ("session", "agent", "agent__worktree", "edits")
    for session_id, agent_id, worktree, edits in entries.order_by("-pk").values_list(*columns)[
        :LATEST_EDITS
    ]:
        for name in {edit["path"] for edit in edits or []}:
            path = posixpath.normpath(posixpath.join(worktree, name))
            top = next(
                (top for top in [*tops[agent_id], worktree] if path.startswith(f"{top}/")), ""
            )
            if top and not path.startswith(tuple(workpads)):
                yield session_id, path.removeprefix(f"{top}/")


def area_of(path: str) -> tuple[tuple[str, ...], str]:
    """The names that tell it from others, and its folder. A file near the top has none."""
    names: list[str] = []
    walked = folder = ""
    for name in path.split("/")[:-1]:
        if (
            name.startswith(".")
            or WILDCARD.search(name)
            or not name.isprintable()
            or len(names) == DEPTH
        ):
            break
        walked += f"{name}/"
        if name.lower() not in PLAIN_FOLDERS:
            names.append(name)
            folder = walked
    return tuple(names), folder


def fold_into_parents(areas: dict[tuple[str, ...], Suggestion]) -> None:
    """A folder with less work than the files directly above it is a part of their area."""
    own_edits = {names: area.edits for names, area in areas.items()}
    for names in [each for each in areas if own_edits[each] <= own_edits.get(each[:-1], 0)]:
        child, parent = areas.pop(names), areas[names[:-1]]
        parent.folders |= {
            each for each in child.folders if not each.startswith(tuple(parent.folders))
        }
        parent.edits += child.edits
        parent.session_ids |= child.session_ids
