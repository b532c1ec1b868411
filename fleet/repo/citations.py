"""Finding the file that a writer means, who may have left out its folders."""

import os
from functools import cached_property
from pathlib import Path

from fleet.repo import git
from fleet.repo.git import ProbeFailed

MOST_NAMESAKES = 5  # a name that more files have, such as `__init__.py`, means none of them
HISTORY_SECONDS = 1.5


class Listing:
    """The files that git knows, for the cited names that are no path in the worktree."""

    def __init__(self, root: Path, worktree: Path, cited: list[str], dirty: list[str]) -> None:
        self.root = root
        self.unfound = [
            name
            for name in cited
            if not name.startswith("/")
            and not any(os.path.lexists(f"{top}/{name}") for top in (root, worktree))
        ]
        self.paths = [*git.paths(root, "ls-files"), *dirty] if self.unfound else []
        self.namesakes: dict[str, set[str]] = {last_part(name): set() for name in self.unfound}
        for path in self.paths:
            if last_part(path) in self.namesakes:
                self.namesakes[last_part(path)].add(path)

    def ending_in(self, name: str) -> list[str]:
        ending = "/" + name.removeprefix("./").removeprefix(".../")
        return sorted(
            each for each in self.namesakes[last_part(name)] if f"/{each}".endswith(ending)
        )

    def meant(self) -> list[str]:
        each = map(self.ending_in, self.unfound)
        return [path for paths in each if len(paths) <= MOST_NAMESAKES for path in paths]

    def absent(self, claimed: list[str]) -> list[str]:
        """Those that belong in a folder of ours, and are in no commit on any branch."""
        names = sorted(set(claimed) & set(self.unfound))
        names = [name for name in names if not self.ending_in(name) and self.has_folder_of(name)]
        if names:
            ignored = git.answer(self.root, "check-ignore", "--", *names).splitlines()
            names = [name for name in names if name not in ignored]
        if not names:
            return []
        search = (
            "log",
            "--all",
            "--full-history",
            "--format=",
            "--name-only",
            "--no-renames",
            "-z",
            "--",
        )
        patterns = [f":(glob)**/{name}" for name in names]
        try:
            listed = git.git(self.root, *search, *patterns, timeout=HISTORY_SECONDS)
        except ProbeFailed:  # too long a history to be sure
            return []
        once = {f"/{path}" for path in listed.split("\0")}
        return [name for name in names if not any(path.endswith(f"/{name}") for path in once)]

    def has_folder_of(self, name: str) -> bool:
        ending = "/" + name.rpartition("/")[0]
        return any(folder.endswith(ending) for folder in self.folders)

    @cached_property
    def folders(self) -> set[str]:
        return {"/" + path.rpartition("/")[0] for path in self.paths}


def last_part(path: str) -> str:
    return path.rpartition("/")[2]
