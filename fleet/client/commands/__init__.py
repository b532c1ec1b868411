"""One module for each family of commands. Each imports what it needs only when it runs."""

from fleet.client.parser import agent_arg, arg

AGENT = agent_arg("--agent", default="", metavar="NAME", help="whose; an agent's own by default")
HOST = arg("--host", default="", help="the host whose worker is meant; this one by default")
