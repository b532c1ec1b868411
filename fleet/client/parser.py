"""Builds the command line from the operations' commands, and the functions that `command` marks."""

import argparse
import io
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from fleet.client import calling, declared, overview
from fleet.client.declared import Declared, Input
from fleet.client.http import Json
from fleet.client.output import Options
from fleet.errors import Problem

if TYPE_CHECKING:
    Choices = argparse._SubParsersAction[argparse.ArgumentParser]

Run = Callable[[Options], int | None]
Argument = tuple[tuple[str, ...], dict[str, Any]]
MODULES = """
    access adepts agents answering archive autostart backups doctor events handoffs help
    integrations memory recovery screens sends service settings snapshots status tasks tmux
    transcripts usage
"""
AGENT_NAMES = "agent"
COMPLETED = {AGENT_NAMES: "NAME", "file": "PATH", "directory": "DIR"}  # each with its metavar
ALWAYS_NAMED = ("agent add", "agent bind", "agent coordinator", "agent retire", "launch")
ABOUT = "Keep a fleet of coding agents working across context limits."


class Command(NamedTuple):
    name: str  # one word, or a group's and its own
    help: str
    run: Run
    own_arguments: tuple[Argument, ...] = ()
    operation: Declared | None = None

    @property
    def words(self) -> list[str]:
        return self.name.split()

    @property
    def arguments(self) -> list[Argument]:
        inputs = self.operation.inputs if self.operation else []
        named = [each for each in inputs if each.called and each.hint != "argv"]
        return [*map(argument_for, named), *self.own_arguments]


COMMANDS = {
    name: Command(name, operation.help, calling.run, operation=operation)
    for name, operation in declared.load("commands").items()
}


def arg(*names: str, **settings: Any) -> Argument:
    """Takes argparse's settings, and `complete`: what a shell offers, "file" or "directory"."""
    return names, settings


def agent_arg(*names: str, **settings: Any) -> Argument:
    """An argument that names an agent, so that a shell offers their names."""
    return arg(*names, complete=AGENT_NAMES, **settings)


def flag(name: str, help: str) -> Argument:
    return arg(name, action="store_true", help=help)


def command(name: str, *arguments: Argument) -> Callable[[Run], Run]:
    """A command that is the client's own, with the function's docstring as its help.

    If an operation declares the name, the function runs in place of `calling.run`. It has the
    declared arguments before these, and the declared help unless it has a docstring.
    """

    def register(run: Run) -> Run:
        known = COMMANDS.get(name) or Command(name, "", run)
        help = run.__doc__ or known.help
        COMMANDS[name] = known._replace(help=help, run=run, own_arguments=arguments)
        return run

    return register


def prints(name: str) -> Callable[[Callable[[Json], str]], Callable[[Json], str]]:
    """Put the result of a declared command into words, where a template will not do."""

    def register(words: Callable[[Json], str]) -> Callable[[Json], str]:
        def run(options: Options) -> None:
            found = calling.call(options)
            calling.report(options, found, words(found))

        COMMANDS[name] = COMMANDS[name]._replace(run=run)
        return words

    return register


def argument_for(given: Input) -> Argument:
    help = (given.help[:1].lower() + given.help[1:]).replace("%", "%%")
    settings: dict[str, Any] = {"default": given.default}
    option = f"--{given.called.replace('_', '-')}"
    if given.type == "bool":
        action = argparse.BooleanOptionalAction if given.default else "store_true"
        return arg(option, action=action, help=help, **settings)
    if given.choices:
        settings |= {"choices": given.choices, "type": str.lower}
    else:
        settings["type"] = declared.TYPES[given.type]
    if given.hint in COMPLETED:
        settings["complete"] = given.hint
    if given.hint == "text":
        help = f"{help} or - for standard input".strip()
    if not given.position:
        action = "append" if given.is_list else "store"
        settings["metavar"] = COMPLETED.get(given.hint, "N" if given.type == "int" else None)
        return arg(option, action=action, required=given.required, help=help, **settings)
    if "..." in given.position:
        settings |= {"nargs": "+" if given.required else "*", "default": []}
    elif not given.required:
        settings["nargs"] = "?"
    else:
        del settings["default"]
    return arg(given.called, help=help, **settings)


def build(only: str = "") -> argparse.ArgumentParser:
    """With `only`, just that command or group, which is most of the time that a start takes."""
    for module in MODULES.split():
        import_module(f"fleet.client.commands.{module}")
    every = [COMMANDS[name] for name in sorted(COMMANDS)]
    chosen = [each for each in every if each.words[0] == only] or every

    parser = argparse.ArgumentParser("fleet", description=ABOUT)
    parser.add_argument("--version", action="store_true", help="print the version")
    groups = {"": parser.add_subparsers(metavar="COMMAND")}
    for each in chosen:
        group = each.name.rpartition(" ")[0]
        if group not in groups and group in COMMANDS:  # a group may be a command by itself, too
            groups[group] = add_command(groups[""], COMMANDS[group]).add_subparsers(
                metavar="COMMAND"
            )
        elif group not in groups:
            heading = groups[""].add_parser(group, help=", ".join(members_of(group)))
            groups[group] = heading.add_subparsers(metavar="COMMAND", required=True)
        if not members_of(each.name):
            add_command(groups[group], each)
    return parser


def members_of(group: str) -> list[str]:
    return sorted(name.split()[1] for name in COMMANDS if name.startswith(f"{group} "))


def add_command(group: "Choices", command: Command) -> argparse.ArgumentParser:
    summary = command.help.partition("\n")[0].replace("%", "%%")
    parser = group.add_parser(command.words[-1], help=summary, description=command.help)
    for names, settings in command.arguments:
        add_argument(parser, *names, **settings)
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(run=command.run, operation=command.operation)
    return parser


def add_argument(
    parser: argparse.ArgumentParser, *names: str, complete: str = "", **settings: Any
) -> None:
    action = parser.add_argument(*names, **settings)
    if complete:
        vars(action).update(complete=complete)  # where shtab looks


def command_in(words: list[str]) -> Command | None:
    return COMMANDS.get(" ".join(words[:2])) or COMMANDS.get(" ".join(words[:1]))


def with_the_agent_here(parser: argparse.ArgumentParser, words: list[str]) -> list[str]:
    """A command that lacks only its agent's name gets that of this pane's or this folder's."""
    known = command_in(words)
    if not known or known.name in ALWAYS_NAMED:
        return words
    positional = (settings for names, settings in known.arguments if names[0][0] != "-")
    if next(positional, {}).get("complete") != AGENT_NAMES:
        return words
    rest = words[len(known.words) :]
    if accepts(parser, words) or not accepts(parser, [*known.words, "NAME", *rest]):
        return words
    from fleet.client import here

    name = here.agent_name(rest)
    return [*known.words, name, *rest] if name else words


def accepts(parser: argparse.ArgumentParser, words: list[str]) -> bool:
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            parser.parse_args(words)
    except SystemExit as ending:
        return not ending.code
    return True


def split_off_passed_on(words: list[str]) -> tuple[list[str], list[str]]:
    """For a command that takes another program's words, those follow `--`."""
    known = command_in(words)
    inputs = known.operation.inputs if known and known.operation else []
    if "--" not in words or not any(each.hint == "argv" for each in inputs):
        return words, []
    dashes = words.index("--")
    return words[:dashes], words[dashes + 1 :]


def parse(words: list[str]) -> Options:
    if words[:1] in (["-h"], ["--help"]):
        words = ["help"]
    elif not words or words[0] == "--json":
        words = ["status", *words]
    parser = build(words[0])
    known = {each.words[0] for each in COMMANDS.values()}
    if words[0] not in known and not words[0].startswith("-"):
        from difflib import get_close_matches

        near = "".join(
            f"Did you mean `fleet {each}`? " for each in get_close_matches(words[0], known, 1)
        )
        parser.exit(2, f"fleet: {words[0]!r} is no command. {near}See `fleet --help`.\n")
    ours, passed_on = split_off_passed_on(words)
    options = parser.parse_args(with_the_agent_here(parser, ours), Options(passed_on=passed_on))
    if options.version:
        from fleet import version

        print(f"fleet {version.current()}")
        parser.exit()
    if "run" not in options:
        parser.exit(2, overview.first_screen())
    return options


def dispatch(options: Options) -> int | None:
    """Where an agent would mean itself, a person means the agent of this pane or folder."""
    run: Run = options.run
    try:
        return run(options)
    except Problem as refusal:
        has_read_input = "-" in vars(options).values()
        if refusal.code != "not-an-agent" or vars(options).get("agent") != "" or has_read_input:
            raise
        from fleet.client import here

        options.agent = here.agent_name([])
        if not options.agent:
            raise
    return run(options)
