"""One folder for each runtime that comes with the product. A package adds its own by entry point."""

from functools import cache
from importlib import import_module

from fleet.errors import Problem
from fleet.terminal.runtime import Runtime

MODULES = {
    "claude": "claude",
    "codex": "codex",
    "gemini": "gemini",
    "opencode": "opencode",
    "copilot": "copilot",
    "stand-in": "standin",
}
MANUAL = "manual"  # an agent outside tmux: it has no screen, no hooks and so no module
NAMES = (*MODULES, MANUAL)
CHOICES = [name for name in MODULES if name != "stand-in"]  # what a person would run
ENTRY_POINTS = "fleet.runtimes"
LONGEST_NAME = 16


def get(name: str) -> Runtime:
    if name in MODULES:
        runtime: Runtime = import_module(f"{__name__}.{MODULES[name]}").RUNTIME
        return runtime
    if name not in added():
        known = ", ".join(with_terminal())
        raise Problem("unknown-runtime", f"{name!r} has no terminal. Use {known}.")
    return added()[name]


def with_terminal() -> list[str]:
    return [*MODULES, *added()]


def every() -> list[Runtime]:
    return [get(name) for name in with_terminal()]


def built_in() -> list[Runtime]:
    return [get(name) for name in MODULES]


@cache
def added() -> dict[str, Runtime]:
    """The runtimes of other packages. One that is broken is left out, so that ours go on working."""
    import logging
    from importlib.metadata import entry_points  # too slow to load in every hook

    found = {}
    for point in entry_points(group=ENTRY_POINTS):
        try:
            runtime = point.load()
            if not isinstance(runtime, Runtime) or runtime.name != point.name:
                raise ValueError("its entry point must name a Runtime object with that name.")
            if point.name in NAMES or len(point.name) > LONGEST_NAME:
                raise ValueError(
                    f"its name must be a new one, of at most {LONGEST_NAME} characters."
                )
            found[point.name] = runtime
        except Exception as error:
            logging.getLogger(__name__).warning("The runtime %s is left out: %s", point.name, error)
    return found


def folder_variables() -> list[str]:
    """The environment variables that move a runtime's settings."""
    return [runtime.folder_variable for runtime in every() if runtime.folder_variable]
