"""The commands that other programs run: an agent's MCP client, and a shell."""

from fleet.client.parser import Options, arg, build, command
from fleet.errors import Problem


@command("mcp")
def mcp(options: Options) -> None:
    """Serve the Model Context Protocol on standard input and output."""
    try:
        from fleet.client.mcp import server
    except ModuleNotFoundError as error:
        raise Problem("extra-missing", "Install Fleet Handoffs with its extra: '.[mcp]'") from error
    server.run()


@command("completion", arg("shell", choices=["bash", "zsh", "tcsh"]))
def completion(options: Options) -> None:
    """Print a completion script for your shell."""
    import shtab

    print(shtab.complete(build(), options.shell))
