"""What an agent carries beside its snapshots: directives, gates, values and to-dos."""

from fleet.client.commands import AGENT
from fleet.client.http import Api, Json
from fleet.client.output import show, show_effect, show_table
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
    api = Api()
    before = list(api.every("/directives", agent=options.agent))
    directive = api.post("/directives", body)
    said = f"Directive {directive['id']} is in force: [{directive['tag']}] {directive['text']}"
    show_effect(options, directive, directive not in before, said)


@command("directive list", AGENT)
def directive_list(options: Options) -> None:
    """List the directives in force, with their gates."""
    directives = list(Api().every("/directives", agent=options.agent))
    for directive in directives:
        directive["gate"] = list(map(gate_in_a_list, directive["gates"]))
    columns = ("id", "tag", "gate", "text")
    show_table(options, directives, *columns, empty="None. See `fleet directive add -h`.")


@command("directive retire", ID)
def directive_retire(options: Options) -> None:
    """Stop carrying a directive."""
    directive = Api().post(f"/directives/{options.id}/retire")
    said = f"Directive {options.id} is retired: {directive['text']}"
    show_effect(options, directive, directive["changed"], said)


def gate_in_a_list(gate: Json) -> str:
    doubt = " (not in force)" if gate["not_in_force"] else ""
    return f"{gate['id']}: {gate['pattern']}{doubt}"


@command("gate add", arg("directive", type=int), arg("pattern"), flag("--regex", "not plain text"))
def gate_add(options: Options) -> None:
    """Enforce a hard directive: deny shell commands that contain the pattern."""
    body = {"pattern": options.pattern, "regex": options.regex}
    gate = Api().post(f"/directives/{options.directive}/gates", body)
    test = "match" if gate["regex"] else "contain"
    said = f"Gate {gate['id']} denies commands that {test}: {gate['pattern']}"
    if gate["not_in_force"]:
        said = f"Gate {gate['id']} is added, but is not yet in force. {gate['not_in_force']}"
    show(options, gate, text=said)


@command("gate unlock", ID)
def gate_unlock(options: Options) -> None:
    """Let one matching command through."""
    gate = Api().post(f"/gates/{options.id}/unlock")
    show_effect(options, gate, gate["changed"], f"Gate {options.id} lets one command through.")


@command("gate remove", ID)
def gate_remove(options: Options) -> None:
    """Stop enforcing. The directive stays."""
    removed = Api().post(f"/gates/{options.id}/remove")
    show(options, removed, text=f"Gate {options.id} is removed. Its directive stays.")


@command("state set", arg("key"), arg("value", help="an empty one removes the key"), AGENT)
def state_set(options: Options) -> None:
    """Keep a value for later briefings."""
    body = {"agent": options.agent, "key": options.key, "value": options.value}
    api = Api()
    before = api.get("/state", agent=options.agent)
    kept = api.post("/state", body)
    changed = api.get("/state", agent=options.agent) != before
    said = f"{options.key} = {options.value}" if options.value else f"{options.key} has no value."
    show_effect(options, kept, changed, said)


@command("state list", AGENT)
def state_list(options: Options) -> None:
    """List the kept values."""
    found = Api().get("/state", agent=options.agent)["items"]
    show_table(options, found, "key", "value", empty="None. Try `fleet state set KEY VALUE`.")


@command("todo add", arg("text"), AGENT)
def todo_add(options: Options) -> None:
    """Add a to-do."""
    api = Api()
    before = list(api.every("/todos", agent=options.agent))
    todo = api.post("/todos", {"agent": options.agent, "text": options.text})
    show_effect(options, todo, todo not in before, f"To-do {todo['id']} is open: {todo['text']}")


@command("todo list", AGENT)
def todo_list(options: Options) -> None:
    """List the open to-dos."""
    found = Api().every("/todos", agent=options.agent)
    show_table(options, found, "id", "status", "text", empty="None. Try `fleet todo add TEXT`.")


@command("todo set", ID, arg("status", choices=["pending", "in_progress", "blocked", "done"]))
def todo_set(options: Options) -> None:
    """Change a to-do's status."""
    todo = Api().post(f"/todos/{options.id}", {"status": options.status})
    show_effect(options, todo, todo["changed"], f"To-do {options.id} is {todo['status']}.")


@command("propose", arg("text"))
def propose(options: Options) -> None:
    """As an agent: propose a lasting rule for the project's instructions file."""
    show(options, Api().post("/proposals", {"text": options.text}), "id", "text")
