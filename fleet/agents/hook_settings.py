"""What an agent's settings show to be wrong with its hooks."""

from functools import partial

from fleet import diagnosis
from fleet.diagnosis import Finding, Topic
from fleet.home import home
from fleet.install.installed import Handler, Installed, missing_program
from fleet.terminal.runtime import Event

failed = partial(diagnosis.failed, Topic.HOOKS)


def fault_in(settings: Installed) -> Finding | None:
    for look in (absent, turned_off, without_program, incomplete, doubled):
        fault = look(settings)
        if fault:
            return fault
    return None


def our_handlers(settings: Installed) -> list[Handler]:
    return [handler for file in settings.files for handler in file.handlers_for_here]


def absent(settings: Installed) -> Finding | None:
    if settings.with_our_hooks:
        return None
    for file in settings.files:
        if file.handlers:
            evidence = f"{file.path} names {file.handlers[0].home}, and ours is {home()}."
            mend = settings.command("install", file.project)
            return failed("Its hooks report to another FLEET_HOME.", evidence, mend)
    evidence = f"No settings file of {settings.runtime.label} names them."
    return failed("Its hooks are not installed.", evidence, settings.install_command())


def turned_off(settings: Installed) -> Finding | None:
    obstacle = settings.runtime.hooks_turned_off(settings)
    if not obstacle:
        return None
    return failed("Its hooks are turned off.", obstacle.evidence, obstacle.mend)


def without_program(settings: Installed) -> Finding | None:
    for file in settings.with_our_hooks:
        for program in {handler.program for handler in file.handlers_for_here}:
            gone = missing_program(program)
            if gone:
                evidence = f"{gone} is gone, or may not be run."
                mend = settings.command("install", file.project)
                return failed("Its hooks need a program that is missing.", evidence, mend)
    return None


def missing(settings: Installed) -> list[str]:
    present = {handler.hook for handler in our_handlers(settings)}
    return [hook for hook in settings.runtime.events if hook not in present]


def incomplete(settings: Installed) -> Finding | None:
    lacking = [hook for hook in missing(settings) if settings.runtime.events[hook] != Event.END]
    if not lacking:
        return None
    evidence = f"{settings.with_our_hooks[0].path} lacks {', '.join(lacking)}."
    return failed("Some of its hooks are not installed.", evidence, settings.install_command())


def doubled(settings: Installed) -> Finding | None:
    """Each event would count twice, and the second of two tool hooks finds an unlock spent."""
    if len(settings.with_our_hooks) < 2 or settings.runtime.merges_equal_hooks:
        return None
    nearer, farther, *_ = settings.with_our_hooks
    mend = settings.command("uninstall", nearer.project)
    evidence = f"Both {nearer.path} and {farther.path} name them."
    return failed("Its hooks are installed twice, so each runs twice.", evidence, mend)


def hint_for(settings: Installed, evidence: str) -> Finding | None:
    """For hooks that work."""
    if not missing(settings):
        return None
    drawback = "None reports its end, so a quit may be taken for a crash."
    command = settings.command("install", settings.with_our_hooks[0].project)
    mend = f"Run `{command}`. {settings.runtime.accepting_hooks}"
    return diagnosis.hint(Topic.HOOKS, f"{evidence} {drawback}", mend)
