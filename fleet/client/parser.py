"""Builds the command line from the functions that `command` marks."""

import argparse
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    Choices = argparse._SubParsersAction[argparse.ArgumentParser]

Options = argparse.Namespace
Run = Callable[[Options], int | None]
Argument = tuple[tuple[str, ...], dict[str, Any]]
MODULES = (
    "service",
    "doctor",
    "alerts",
    "backups",
    "status",
    "events",
    "agents",
    "adoption",
    "recovery",
    "screens",
    "sends",
    "teams",
    "asks",
    "handoffs",
    "spools",
    "transfers",
    "snapshots",
    "archive",
    "transcripts",
    "usage",
    "rescues",
    "review",
    "memory",
    "adepts",
    "access",
    "integrations",
)
# For these, whatever follows `--` belongs to another program.
PASSING_ON = (["launch"], ["agent", "command"], ["anchor", "set"])
AGENT_NAMES = "agent"
ABOUT = "Keep a fleet of coding agents working across context limits."


class Command(NamedTuple):
    name: str  # one word, or a group's and its own
    run: Run
    arguments: tuple[Argument, ...]

    @property
    def words(self) -> list[str]:
        return self.name.split()


COMMANDS: list[Command] = []


def arg(*names: str, **settings: Any) -> Argument:
    """Takes argparse's settings, and `complete`: what a shell offers, "file" or "directory"."""
    return names, settings


def agent_arg(*names: str, **settings: Any) -> Argument:
    """An argument that names an agent, so that a shell offers their names."""
    return arg(*names, complete=AGENT_NAMES, **settings)


def flag(name: str, help: str) -> Argument:
    return arg(name, action="store_true", help=help)


def command(name: str, *arguments: Argument) -> Callable[[Run], Run]:
    """The function's docstring is the command's help."""

    def register(run: Run) -> Run:
        COMMANDS.append(Command(name, run, arguments))
        return run

    return register


def build(only: str = "") -> argparse.ArgumentParser:
    """With `only`, just that command or group, which is most of the time that a start takes."""
    for module in MODULES:
        import_module(f"fleet.client.commands.{module}")
    chosen = [each for each in COMMANDS if each.words[0] == only] or COMMANDS

    parser = argparse.ArgumentParser("fleet", description=ABOUT)
    parser.add_argument("--version", action="store_true", help="print the version")
    groups = {"": parser.add_subparsers(metavar="COMMAND")}
    for each in chosen:
        group = each.name.rpartition(" ")[0]
        if group not in groups:
            groups[group] = add_group(groups[""], group)
        if not members_of(each.name):
            add_command(groups[group], each)
    return parser


def members_of(group: str) -> list[str]:
    return [each.words[1] for each in COMMANDS if each.name.startswith(f"{group} ")]


def add_group(top: "Choices", group: str) -> "Choices":
    """A group may be a command by itself, too."""
    by_itself = next((each for each in COMMANDS if each.name == group), None)
    if by_itself:
        return add_command(top, by_itself).add_subparsers(metavar="COMMAND")
    parser = top.add_parser(group, help=", ".join(members_of(group)))
    return parser.add_subparsers(metavar="COMMAND", required=True)


def add_command(group: "Choices", command: Command) -> argparse.ArgumentParser:
    description = command.run.__doc__ or ""
    summary = description.partition("\n")[0]
    parser = group.add_parser(command.words[-1], help=summary, description=description)
    for names, settings in command.arguments:
        add_argument(parser, *names, **settings)
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(run=command.run)
    return parser


def add_argument(
    parser: argparse.ArgumentParser, *names: str, complete: str = "", **settings: Any
) -> None:
    action = parser.add_argument(*names, **settings)
    if complete:
        vars(action).update(complete=complete)  # where shtab looks


def split_off_passed_on(words: list[str]) -> tuple[list[str], list[str]]:
    passes_on = any(words[: len(name)] == name for name in PASSING_ON)
    if not passes_on or "--" not in words:
        return words, []
    dashes = words.index("--")
    return words[:dashes], words[dashes + 1 :]


def parse(words: list[str]) -> Options:
    parser = build(words[0] if words else "")
    ours, passed_on = split_off_passed_on(words)
    options = parser.parse_args(ours, Options(passed_on=passed_on))
    if options.version:
        from fleet import version

        print(f"fleet {version.current()}")
        parser.exit()
    if "run" not in options:
        parser.print_help()
        parser.exit(2)
    return options
