"""Finding a workpad, and staying inside it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from fleet.errors import Problem
from fleet.home import home, write_file
from fleet.markup.lines import decode

LARGEST_FILE = 1024 * 1024
INDEX, HANDOFF = "CLAUDE.md", "handoff.md"


@dataclass(frozen=True)
class Pad:
    root: Path  # resolved
    checkout: Path  # the working tree that `covers` refers to

    @classmethod
    def at(cls, path: Path, checkout: Path | None = None) -> "Pad":
        root = path.resolve()
        if root.name == "adepts" and not (root / "adepts").exists():
            root = root.parent
        known = (Path(tree) for tree, pad in registered().items() if Path(pad) == root)
        return cls(root, checkout or next(known, None) or tree_above(root) or root)

    def inside(self, *names: str) -> Path:
        """A path in the workpad, after `..` and links are followed."""
        path = Path(os.path.realpath(self.root.joinpath(*names)))
        if not path.is_relative_to(self.root):
            raise Problem("outside-workpad", f"{'/'.join(names)} leads outside the workpad.", 403)
        return path

    def read(self, *names: str) -> str:
        path, name = self.inside(*names), "/".join(names)
        if not path.is_file():
            raise Problem("no-such-file", f"There is no {name} in the workpad.", 404)
        return read_text(path, name)

    def read_or_empty(self, *names: str) -> str:
        return self.read(*names) if self.inside(*names).is_file() else ""

    def write(self, name: str, text: str) -> None:
        write_file(self.inside(name), text, 0o644)


def read_text(path: Path | str, name: str) -> str:
    with open(path, "rb") as file:
        content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise Problem("file-too-large", f"{name} is over 1 MB. Split it.", 413)
    return decode(content, name)


def tree_above(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def registered() -> dict[str, str]:
    """Workpads that lie outside their repository, by its working tree."""
    path = home() / "workpads.json"
    return json.loads(path.read_text()) if path.exists() else {}


def register(pad: Pad) -> None:
    write_file(
        home() / "workpads.json", json.dumps(registered() | {str(pad.checkout): str(pad.root)})
    )


def locate(start: Path, chosen: str = "") -> Pad | None:
    """Search upwards to the repository's top. `chosen` is the value of WORKPAD_FOLDER."""
    start = start.resolve()
    tree, known = tree_above(start), registered()
    for folder in (start, *start.parents):
        usual = [known.get(str(folder), ""), "docs/workpad", ".workpad"]
        for name in filter(None, [os.path.expanduser(chosen)] if chosen else usual):  # noqa: PTH111
            path = (folder / name).resolve()
            # A repository's own link may not choose which folder of this machine we read.
            if path.is_dir() and (chosen or name == usual[0] or path.is_relative_to(folder)):
                return Pad.at(path, tree)
        if not chosen and (folder / "adepts" / INDEX).is_file():
            return Pad.at(folder)
        if folder == tree:
            break
    return None
