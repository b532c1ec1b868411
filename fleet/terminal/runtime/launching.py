"""What any runtime is asked about its process: how that is recognised, started and resumed."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from fleet.terminal import command_lines
from fleet.terminal.command_lines import Flags, is_flag


class Conversation(NamedTuple):
    id: str
    transcript_path: str = ""


class BaseLaunching:
    program: str
    process_names: tuple[str, ...]
    required_flags: tuple[str, ...] = ()
    flags_reason = ""
    late_dialog_seconds = 0.0  # for which it may show a composer, and then ask a first question
    flags_advice = ""  # for whoever starts it again with them
    # These keep a start of ours from stopping at a question, and give it no power.
    unattended_flags: tuple[tuple[str, ...], ...] = ()
    unattended_variables: dict[str, str] = {}
    packages: tuple[str, ...] = ()  # patterns for its file's path, where that has another name
    flags = Flags()
    folder_flags: tuple[str, ...] = ()  # they name where it works, if its process stays elsewhere

    session_variables: tuple[str, ...] = ()  # it sets one of these for the commands that it runs
    hosted_variable = ""  # and this one, if the conversation has moved into a shared server

    def is_teammate(self, argv: list[str]) -> bool:
        """One that another session has started in a pane, and will end. It is no agent."""
        return False

    def is_shared_server(self, argv: list[str]) -> bool:
        """One that hosts the conversations of many panes, though it is the child of one."""
        return False

    def panes_showing(self, env: Mapping[str, str]) -> list[int]:
        """For a program in a hosted conversation: the pids whose own conversation that is."""
        return []

    def runs(self, argv: list[str]) -> bool:
        """Whether a command line is this runtime, directly or through an interpreter."""
        path = command_lines.program_of(argv)
        is_packaged = any(re.search(pattern, path) for pattern in self.packages)
        return is_packaged or command_lines.plain_name(path) in self.process_names

    def split_command(self, argv: list[str]) -> tuple[list[str], list[str]] | None:
        """The words up to its program, with any wrapper's, and its own arguments."""
        if self.runs(argv):
            end = len(argv) - len(command_lines.without_interpreter(argv)) + 1
            return argv[:end], argv[end:]
        ends = [
            position + 1
            for position, word in enumerate(argv)
            if self.runs([word]) and ("/" not in word or Path(word).is_file())
        ]
        may_be_a_value = len(ends) > 1 and re.match(r"--?\w", argv[ends[-1] - 2])
        if not ends or may_be_a_value:
            return None
        return argv[: ends[-1]], argv[ends[-1] :]

    def missing_flags(self, argv: list[str]) -> list[str]:
        return [flag for flag in self.required_flags if flag not in argv]

    def with_required_flags(self, argv: list[str]) -> list[str]:
        """A script gets them last, since its first word may be a shell or another launcher."""
        start, arguments = self.split_command(argv) or (argv, [])
        return [*start, *self.missing_flags(argv), *arguments]

    def unattended(self, argv: list[str]) -> list[str]:
        """The command with `unattended_flags`. A script gets them only beside `required_flags`."""
        if parts := self.split_command(argv):
            # After a subcommand, and before its own flags, which so outrank ours
            own = range(len(parts[0]), len(argv))
            end = next((at for at in own if is_flag(argv[at])), len(argv))
        elif taken := [at for at, word in enumerate(argv) if word in self.required_flags]:
            end = taken[-1] + 1
        else:
            return argv
        lacking = [flag for flag in self.unattended_flags if flag[-1] not in argv]
        return [*argv[:end], *chain(*lacking), *argv[end:]]

    def working_folder(self, argv: list[str], cwd: str) -> str:
        return os.path.realpath(Path(cwd, command_lines.value_of(self.folder_flags, argv)))

    def restart_command(self, argv: list[str]) -> list[str]:
        """What starts a running process's like again, with its flags, in a new conversation."""
        path, *arguments = command_lines.without_interpreter(argv)
        # Any other file belongs to one version, or needs the launcher that ran it.
        program = path if path.rpartition("/")[2] == self.program else self.program
        kept = self.flags.lasting(arguments)
        return [program, *self.missing_flags(kept), *kept]

    # Coming back

    resume_newest: tuple[str, ...] = ()  # each resumes its folder's newest conversation
    resumes_elsewhere = True  # else a conversation stays in the folder in which it began

    def conversation_of(
        self, pid: int, env: Mapping[str, str], open_files: Iterable[str]
    ) -> Conversation | None:
        """The one that a running process is in, if that shows without a hook."""
        return None

    def resume_arguments(self, conversation: str) -> list[str]:
        """None at all, if it cannot resume."""
        return []

    def resumes_newest(self, argv: list[str]) -> bool:
        """One of those words, with no conversation's name after it"""
        return any(
            word in self.resume_newest
            and (is_flag(following) or word in self.flags.switches.split())
            for word, following in pairwise([*argv, "--"])
        )

    def revival_command(self, argv: list[str], conversation: str) -> list[str]:
        """A launch command, for this conversation or else a new one. Never its folder's newest."""
        resume = self.resume_arguments(conversation) if conversation else []
        parts = self.split_command(argv)
        if not parts:  # a script, whose words we cannot read
            return [*argv, *resume]
        start, arguments = parts
        return [*start, *resume, *self.flags.lasting(arguments)]
