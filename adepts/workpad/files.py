"""Finding a workpad, and staying inside it."""

import json
import os
from codecs import BOM_UTF8
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fleet.errors import Problem
from fleet.home import home, write_file
from fleet.text import on_disk, spelled
from fleet.text.lines import decode

LARGEST_FILE = 1024 * 1024
INDEX = "CLAUDE.md"
HANDOFF = "handoff.md"
USUAL_PLACES = ("docs/workpad", ".workpad")


@dataclass(frozen=True)
class Pad:
    root: Path  # resolved
    checkout: Path  # the working tree that `covers` refers to

    @classmethod
    def at(cls, path: Path, checkout: Path | None = None) -> "Pad":
        root = path.resolve()
        if root.name == "adepts" and not (root / "adepts").exists():
            root = root.parent
        if not checkout:
            trees = (Path(tree) for tree, pad in registered().items() if Path(pad) == root)
            checkout = next(trees, None) or tree_above(root) or root
        return cls(root, checkout)

    @property
    def own_folder(self) -> str:
        """Of the notes, from the top of the checkout. Empty if they lie outside it."""
        if not self.root.is_relative_to(self.checkout):
            return ""
        folder = self.root if self.root != self.checkout else self.root / "adepts"
        return f"{folder.relative_to(self.checkout)}/"

    def in_the_main_checkout(self) -> "Pad | None":
        """None if only branches have this workpad, or the repository is bare."""
        main = main_checkout(self.checkout)
        if main == self.checkout:
            return None if (main / ".git").is_file() else self
        if not self.root.is_relative_to(self.checkout):
            return Pad(self.root, main)
        root = main / self.root.relative_to(self.checkout)
        return Pad(root, main) if root.is_dir() and root.resolve() == root else None

    def is_twin_of(self, other: "Pad") -> bool:
        """Whether it is the same folder, in any worktree of the same repository."""
        is_alike = self.own_folder and self.own_folder == other.own_folder
        is_related = git_folder(self.checkout) == git_folder(other.checkout)
        return other.root.is_dir() and (self.root == other.root or bool(is_alike and is_related))

    def from_the_top(self, path: str) -> str:
        """An absolute path may lie in any worktree of the repository. Any other stays as it is."""
        if not path.startswith("/") or "\0" in path:
            return path
        real = Path(os.path.realpath(on_disk(path)))
        with suppress(OSError):
            tree = tree_above(real)
            if tree and git_folder(tree) == git_folder(self.checkout):
                return spelled(str(real.relative_to(tree)))
        return path.removeprefix(f"{self.checkout}/")

    def inside(self, *names: str) -> Path:
        """A path in the workpad, after `..` and links are followed."""
        if any("\0" in name for name in names):  # as a link with %00 has
            raise Problem("no-such-file", "No file has a NUL in its name.", 404)
        path = Path(os.path.realpath(self.root.joinpath(*map(on_disk, names))))
        if not path.is_relative_to(self.root):
            raise Problem("outside-workpad", f"{'/'.join(names)} leads outside the workpad.", 403)
        return path

    def has_file(self, name: str) -> bool:
        with suppress(Problem, OSError):  # it leads outside, or is too long to be a name
            return self.inside(name).is_file()
        return False

    def has_folder(self, name: str) -> bool:
        with suppress(Problem, OSError):
            return self.inside(name).is_dir()
        return False

    def file(self, name: str) -> Path:
        path = self.inside(name)
        if not path.is_file():
            raise Problem("no-such-file", f"There is no {name} in the workpad.", 404)
        return path

    def read(self, *names: str) -> str:
        name = "/".join(names)
        return decode(read_bytes(self.file(name), name), name)

    def read_loosely(self, *names: str) -> str:
        name = "/".join(names)
        return loose_text(self.file(name), name)

    def read_or_nothing(self, *names: str) -> str:
        with suppress(Problem):
            return self.read_loosely(*names)
        return ""

    def flaw_of(self, *names: str) -> str:
        """Why the file cannot be read exactly, if it cannot."""
        try:
            self.read_or_empty(*names)
        except Problem as problem:
            return problem.detail
        return ""

    def read_or_empty(self, *names: str) -> str:
        return self.read(*names) if self.inside(*names).is_file() else ""

    def write(self, name: str, text: str | bytes) -> None:
        path = self.inside(name)
        if isinstance(text, str) and path.is_file():
            text = in_the_manner_of(path.read_bytes(), text)
        write_file(path, text, 0o644)


def in_the_manner_of(old: bytes, text: str) -> bytes:
    """With the old file's line ends and byte order mark, so that only what changed is changed."""
    mark = BOM_UTF8 if old.startswith(BOM_UTF8) else b""
    usual = b"\r\n" if 2 * old.count(b"\r\n") > old.count(b"\n") else b"\n"
    as_it_was = defaultdict(list)
    for line in reversed(old.removeprefix(mark).splitlines(keepends=True)):
        if line.endswith((b"\r", b"\n")):
            as_it_was[line.rstrip(b"\r\n")].append(line)
    *whole, rest = text.encode().removeprefix(mark).replace(b"\r\n", b"\n").split(b"\n")
    ended = [as_it_was[line].pop() if as_it_was[line] else line + usual for line in whole]
    return b"".join([mark, *ended, rest])


def read_bytes(path: Path | str, name: str) -> bytes:
    with open(path, "rb") as file:
        content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise Problem("file-too-large", f"{name} is over 1 MB. Split it.", 413)
    return content


def loose_text(path: Path | str, name: str) -> str:
    """For a reader, to whom a stray byte is no reason to withhold the rest."""
    return decode(read_bytes(path, name).decode(errors="replace").encode(), name)


def tree_above(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def git_folder(tree: Path) -> Path:
    """The one that all worktrees of a repository share."""
    with suppress(OSError, ValueError):
        own = tree / (tree / ".git").read_text().removeprefix("gitdir:").strip()
        return (own / (own / "commondir").read_text().strip()).resolve()
    return (tree / ".git").resolve()


def main_checkout(tree: Path) -> Path:
    """The tree itself, unless it is a linked worktree of a repository that is not bare."""
    shared = git_folder(tree)
    return shared.parent if shared.name == ".git" else tree


def registered() -> dict[str, str]:
    """Workpads that lie outside their repository, by its working tree."""
    path = home() / "workpads.json"
    return json.loads(path.read_text()) if path.exists() else {}


def register(pad: Pad) -> None:
    known = registered() | {str(pad.checkout): str(pad.root)}
    write_file(home() / "workpads.json", json.dumps(known))


def unregister(path: str) -> None:
    known = {tree: pad for tree, pad in registered().items() if pad != path}
    write_file(home() / "workpads.json", json.dumps(known))


def locate(start: Path, chosen: str = "") -> Pad | None:
    """`chosen` is the value of WORKPAD_FOLDER. A linked worktree with none has the main one's."""
    start = start.resolve()
    tree = tree_above(start)
    pad = search_upwards(start, tree, chosen)
    if pad or not tree or (main := main_checkout(tree)) == tree:
        return pad
    pad = search_upwards(main / start.relative_to(tree), main, chosen)
    return Pad(pad.root, tree) if pad else None


def search_upwards(start: Path, tree: Path | None, chosen: str) -> Pad | None:
    known = registered()
    for folder in (start, *start.parents):
        if chosen:  # Path's own `expanduser` raises on an unknown user
            candidates = [folder / os.path.expanduser(chosen)]  # noqa: PTH111
        else:
            candidates = [folder / known[str(folder)]] if str(folder) in known else []
            usual = (Path(os.path.realpath(folder / name)) for name in USUAL_PLACES)
            # A repository's own link may not choose which folder of this machine we read.
            candidates += [path for path in usual if path.is_relative_to(folder)]
        for path in candidates:
            if path.is_dir():
                return Pad.at(path, tree)
        is_a_workpad = (folder / "adepts" / INDEX).is_file()
        if is_a_workpad and not chosen:
            return Pad.at(folder)
        if folder == tree:
            break
    return None
