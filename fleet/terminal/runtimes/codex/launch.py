"""Codex's process and command line."""

from fleet.terminal.command_lines import Flags
from fleet.terminal.runtime import Runtime


class CodexLaunch(Runtime):
    program = "codex"
    process_names: tuple[str, ...] = ("codex",)
    required_flags = ("--no-daemon",)
    flags_reason = "its shared background server reports one pane for all agents"
    packages = (r"(^|/)codex-(aarch64|x86_64)-[\w-]+$",)
    folder_flags = ("-C", "--cd")
    session_variables = ("CODEX_THREAD_ID",)
    flags = Flags(
        switches="""
            --all --approve-for-me --dangerously-bypass-approvals-and-sandbox
            --dangerously-bypass-hook-trust --full-auto --include-non-interactive --last
            --no-alt-screen --no-daemon --oss --search --strict-config --worktree --yolo
        """,
        lists="-i --image",
        once="--all -C --cd -i --image --include-non-interactive --last --worktree",
    )
