"""One folder for each runtime. To add one, write its folder, or one module, and name it here."""

from importlib import import_module

from fleet.errors import Problem
from fleet.terminal.runtime import Runtime

MODULES = {"claude": "claude", "codex": "codex", "gemini": "gemini", "stand-in": "standin"}
MANUAL = "manual"  # an agent outside tmux: it has no screen, no hooks and so no module
NAMES = (*MODULES, MANUAL)
CHOICES = [name for name in MODULES if name != "stand-in"]  # what a person would run


def get(name: str) -> Runtime:
    if name not in MODULES:
        raise Problem("unknown-runtime", f"{name!r} has no terminal. Use {', '.join(MODULES)}.")
    runtime: Runtime = import_module(f"{__name__}.{MODULES[name]}").RUNTIME
    return runtime


def every() -> list[Runtime]:
    return [get(name) for name in MODULES]


def folder_variables() -> list[str]:
    """The environment variables that move a runtime's settings."""
    return [runtime.folder_variable for runtime in every() if runtime.folder_variable]
