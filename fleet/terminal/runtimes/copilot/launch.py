"""Copilot CLI's process and command line."""

from fleet.terminal.command_lines import Flags
from fleet.terminal.runtime import Runtime


class CopilotLaunch(Runtime):
    program = "copilot"
    process_names: tuple[str, ...] = ("copilot",)
    packages = (r"/@github/copilot/(npm-loader|index)\.js$",)
    folder_flags = ("-C",)
    session_variables = ("COPILOT_CLI",)
    flags = Flags(
        switches="""
            --allow-all --allow-all-mcp-server-instructions --allow-all-paths --allow-all-tools
            --allow-all-urls --assisted-approval --autopilot --banner --continue
            --disable-builtin-mcps --disable-client-telemetry --disallow-temp-dir
            --enable-all-github-mcp-tools --enable-memory --experimental --fleet --no-ask-user
            --no-auto-update --no-bash-env --no-color --no-custom-instructions --no-experimental
            --no-mouse --no-remote --no-remote-export --plain-diff --plan --remote --remote-export
            --screen-reader --trust-folder --yolo
        """,
        lists="""
            --allow-tool --allow-url --available-tools --deny-tool --deny-url --excluded-tools
            --secret-env-vars
        """,
        once="""
            --attachment -C --connect --continue -i --interactive -n --name -p --prompt -r --resume
            --session-id
        """,
    )
