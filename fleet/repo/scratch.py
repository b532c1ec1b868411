"""A throwaway repository that shares a worktree's files and objects, and nothing else.

What git writes there reaches no index, branch or stash of the user's. It reads none of their
settings either, so it can run no hook, filter or driver.
"""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fleet.repo import git
from fleet.text import on_disk

PATIENCE_SECONDS = 40
SUBMODULE = "160000"
# These say what a file on this disk means, and name no program.
BORROWED = r"^core\.(autocrlf|eol|filemode|ignorecase|precomposeunicode|symlinks)$"


class Blob(NamedTuple):
    """What a tree has under a path."""

    mode: str
    id: str


Files = dict[str, Blob | None]  # by path; None for one that is not there


@dataclass
class Scratch:
    top: Path
    environment: dict[str, str]
    settings: list[str]

    @property
    def objects(self) -> Path:
        """Its own, which the user's repository lacks."""
        return Path(self.environment["GIT_DIR"], "objects")

    def output(self, *words: str, stdin: str = "") -> bytes:
        return git.git_bytes(
            self.top,
            *self.settings,
            *words,
            stdin=stdin,
            timeout=PATIENCE_SECONDS,
            environment=self.environment,
        )

    def git(self, *words: str, stdin: str = "") -> str:
        return git.as_text(self.output(*words, stdin=stdin))

    def or_empty(self, commit: str) -> str:
        """The empty tree stands for the time before the first commit."""
        return commit or self.git("mktree").strip()

    def tree_with(self, commit: str, paths: Iterable[str], without: Iterable[str] = ()) -> str:
        """The commit's tree, with these paths as they are on disk now."""
        self.git("read-tree", self.or_empty(commit))
        update = ("update-index", "-z", "--replace")
        self.git(*update, "--force-remove", "--stdin", stdin=listed(without))
        self.git(*update, "--add", "--remove", "--stdin", stdin=listed(paths))
        return self.git("write-tree", "--missing-ok").strip()

    def changes(self, before: str, after: str) -> Files:
        """What the commit or tree `after` has, wherever the two differ."""
        both = map(self.or_empty, (before, after))
        fields = self.git("diff-tree", "-r", "-z", "--no-renames", *both).split("\0")[:-1]
        found: Files = {}
        for line, path in zip(fields[::2], fields[1::2], strict=True):
            _, mode, _, blob, how = line.split()
            found[path] = None if how == "D" else Blob(mode, blob)
        return found

    def filtered(self, paths: Iterable[str]) -> list[str]:
        """Those that a filter, such as LFS, keeps in git in another form than on disk."""
        fields = self.git("check-attr", "-z", "--stdin", "filter", stdin=listed(paths)).split("\0")
        answers = zip(fields[:-1:3], fields[2::3], strict=True)
        return [path for path, value in answers if value not in ("unspecified", "unset")]


def listed(paths: Iterable[str]) -> str:
    return "".join(f"{on_disk(path)}\0" for path in paths)


def index_lines(files: Mapping[str, Blob | None], id_length: int) -> str:
    """For `update-index -z --index-info`. Removals come first, since a file may replace a folder."""
    gone = Blob("0", "0" * id_length)
    ordered = sorted(files.items(), key=lambda each: each[1] is not None)
    return listed(f"{' '.join(blob or gone)}\t{path}" for path, blob in ordered)


@contextmanager
def beside(top: Path) -> Iterator[Scratch]:
    with TemporaryDirectory(prefix="fleet-git-") as name:
        folder = Path(name)
        environment = {
            "GIT_DIR": name,
            "GIT_WORK_TREE": str(top),
            "GIT_CONFIG_GLOBAL": "/dev/null",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        hash_name = git.git(top, "rev-parse", "--show-object-format").strip()
        init = ("init", "--template=", f"--object-format={hash_name}")
        git.git(top, *init, environment=environment)
        (folder / "objects/info/alternates").write_bytes(bytes(git.own_file(top, "objects")))
        (folder / "info").mkdir()
        for part in ("shallow", "info/attributes"):
            with suppress(FileNotFoundError):
                shutil.copyfile(git.own_file(top, part), folder / part)
        borrowed = git.answer(top, "config", "--get-regexp", BORROWED).splitlines()
        settings = [word for line in borrowed for word in ("-c", line.replace(" ", "=", 1))]
        yield Scratch(top, environment, settings)


class Uncommitted(NamedTuple):
    paths: list[str]  # to be read from the disk
    ignored: list[str]  # taken out of git since the last commit, and now ignored
    nested: list[str]  # submodules with changes, and other repositories

    def size(self, top: Path) -> int:
        return sum(size_of(top, path) for path in self.paths)


def uncommitted(top: Path, status: git.Status) -> Uncommitted:
    """Sort what `git status` lists by what can be done with it."""
    dirty = list(dict.fromkeys(status.dirty))
    nested = {path for path in dirty if (top / on_disk(path) / ".git").exists()}
    ignored: set[str] = set()
    if changed := status.dirty[: len(status.dirty) - status.untracked]:
        with suppress(git.ProbeFailed):  # it also fails if there is none
            asked = git.git(top, "check-ignore", "-z", "--stdin", stdin=listed(changed))
            ignored = set(asked.split("\0")[:-1])
    paths = [path for path in dirty if path not in nested and path not in ignored]
    return Uncommitted(paths, sorted(ignored), sorted(nested))


def size_of(top: Path, path: str) -> int:
    try:
        return (top / on_disk(path)).lstat().st_size
    except OSError:  # it has been deleted
        return 0
