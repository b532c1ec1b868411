"""What an agent carries beside its snapshots: directives, gates, values and to-dos."""

from fleet.client.commands import AGENT
from fleet.client.http import Api
from fleet.client.output import show, show_table
from fleet.client.parser import Options, arg, command, flag

ID = arg("id", type=int)


@command(
    "directive add",
    arg("text"),
    arg("--tag", choices=["auto", "confirm", "hard"], default="confirm"),
    AGENT,
)
def directive_add(options: Options) -> None:
    """Record an order that every briefing repeats word for word."""
    body = {"agent": options.agent, "text": options.text, "tag": options.tag}
    show(options, Api().post("/directives", body), "id", "tag", "text")


@command("directive list", AGENT)
def directive_list(options: Options) -> None:
    """List the directives in force, with their gates."""
    directives = list(Api().every("/directives", agent=options.agent))
    for directive in directives:
        directive["gate"] = [f"{gate['id']}: {gate['pattern']}" for gate in directive["gates"]]
    columns = ("id", "tag", "gate", "text")
    show_table(options, directives, *columns, empty="None. See `fleet directive add -h`.")


@command("directive retire", ID)
def directive_retire(options: Options) -> None:
    """Stop carrying a directive."""
    show(options, Api().post(f"/directives/{options.id}/retire"), "id", "text")


@command("gate add", arg("directive", type=int), arg("pattern"), flag("--regex", "not plain text"))
def gate_add(options: Options) -> None:
    """Enforce a hard directive: deny shell commands that contain the pattern."""
    body = {"pattern": options.pattern, "regex": options.regex}
    show(options, Api().post(f"/directives/{options.directive}/gates", body))


@command("gate unlock", ID)
def gate_unlock(options: Options) -> None:
    """Let one matching command through."""
    show(options, Api().post(f"/gates/{options.id}/unlock"))


@command("gate remove", ID)
def gate_remove(options: Options) -> None:
    """Stop enforcing. The directive stays."""
    show(options, Api().post(f"/gates/{options.id}/remove"))


@command("state set", arg("key"), arg("value", help="an empty one removes the key"), AGENT)
def state_set(options: Options) -> None:
    """Keep a value for later briefings."""
    body = {"agent": options.agent, "key": options.key, "value": options.value}
    show(options, Api().post("/state", body))


@command("state list", AGENT)
def state_list(options: Options) -> None:
    """List the kept values."""
    found = Api().get("/state", agent=options.agent)["items"]
    show_table(options, found, "key", "value", empty="None. Try `fleet state set KEY VALUE`.")


@command("todo add", arg("text"), AGENT)
def todo_add(options: Options) -> None:
    """Add a to-do."""
    todo = Api().post("/todos", {"agent": options.agent, "text": options.text})
    show(options, todo, "id", "text")


@command("todo list", AGENT)
def todo_list(options: Options) -> None:
    """List the open to-dos."""
    found = Api().every("/todos", agent=options.agent)
    show_table(options, found, "id", "status", "text", empty="None. Try `fleet todo add TEXT`.")


@command("todo set", ID, arg("status", choices=["pending", "in_progress", "blocked", "done"]))
def todo_set(options: Options) -> None:
    """Change a to-do's status."""
    show(options, Api().post(f"/todos/{options.id}", {"status": options.status}), "id", "status")


@command("propose", arg("text"))
def propose(options: Options) -> None:
    """As an agent: propose a lasting rule for the project's instructions file."""
    show(options, Api().post("/proposals", {"text": options.text}), "id", "text")
