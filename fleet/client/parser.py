"""Builds the command line from the functions that `command` marks."""

import argparse
from collections.abc import Callable
from importlib import import_module
from typing import Any

Options = argparse.Namespace
Run = Callable[[Options], int | None]
Argument = tuple[tuple[str, ...], dict[str, Any]]
MODULES = (
    "service",
    "doctor",
    "backups",
    "agents",
    "screens",
    "sends",
    "handoffs",
    "spools",
    "archive",
    "memory",
    "adepts",
    "access",
    "integrations",
)
COMMANDS: list[tuple[str, Run, tuple[Argument, ...]]] = []


def arg(*names: str, **settings: Any) -> Argument:
    return names, settings


def flag(name: str, help: str) -> Argument:
    return arg(name, action="store_true", help=help)


def command(name: str, *arguments: Argument) -> Callable[[Run], Run]:
    """The function's docstring is the command's help."""

    def register(run: Run) -> Run:
        COMMANDS.append((name, run, arguments))
        return run

    return register


def build(only: str = "") -> argparse.ArgumentParser:
    """With `only`, just that command or group, which is most of the time that a start takes."""
    for module in MODULES:
        import_module(f"fleet.client.commands.{module}")
    about = "Keep a fleet of coding agents working across context limits."
    parser = argparse.ArgumentParser("fleet", description=about)
    parser.add_argument("--version", action="store_true", help="print the version")
    top = parser.add_subparsers(metavar="COMMAND")
    groups: dict[str, Any] = {}
    chosen = [entry for entry in COMMANDS if entry[0].split()[0] == only] or COMMANDS
    for name, run, arguments in chosen:
        group, _, leaf = name.rpartition(" ")
        if group and group not in groups:
            members = ", ".join(n.split()[1] for n, _, _ in COMMANDS if n.startswith(f"{group} "))
            groups[group] = top.add_parser(group, help=members).add_subparsers(
                metavar="COMMAND", required=True
            )
        summary = (run.__doc__ or "").partition("\n")[0]
        sub = groups.get(group, top).add_parser(leaf, help=summary, description=run.__doc__)
        for names, settings in arguments:
            sub.add_argument(*names, **settings)
        sub.add_argument("--json", action="store_true", help="print JSON")
        sub.set_defaults(run=run)
    return parser


def parse(words: list[str]) -> Options:
    """For a command with ARGS, whatever follows `--` belongs to another program."""
    parser, passed_on = build(words[0] if words else ""), []
    takes_rest = (" ".join(words[:2]) + " ").startswith(("launch ", "agent command", "anchor set"))
    if takes_rest and "--" in words:
        words, passed_on = words[: words.index("--")], words[words.index("--") + 1 :]
    options = parser.parse_args(words, Options(passed_on=passed_on))
    if options.version:
        from importlib.metadata import version

        print(f"fleet {version('fleet-handoffs')}")
        parser.exit()
    if "run" not in options:
        parser.print_help()
        parser.exit(2)
    return options
