"""Where the modules and names of the released version are now.

A program that imports an old path gets the very object that lives at the new one. Our own code
uses only the new paths. Every hook loads this module, so it imports next to nothing.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from fleet.moved.table import MODULES, NAMES

MOVED = MODULES | NAMES
MODULES_THAT_LOST_NAMES = {old.partition(":")[0] for old in NAMES}


class SameModule(SourceFileLoader):
    """Gives the new module in place of the old, so that a patch of one is a patch of both."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(MOVED[self.name])


class WithMovedNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = self.moved_name
        super().exec_module(module)

    def moved_name(self, name: str) -> object:
        place = MOVED.get(f"{self.name}:{name}")
        if not place:
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
        new_module, _, new_name = place.partition(":")
        return getattr(import_module(new_module), new_name)


class Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in MOVED:
            return ModuleSpec(name, SameModule(name, __file__))
        if name not in MODULES_THAT_LOST_NAMES:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin:
            spec.loader = WithMovedNames(name, spec.origin)
        return spec


def keep_old_paths() -> None:
    sys.meta_path.insert(0, Finder())
