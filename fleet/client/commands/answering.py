"""`fleet answer`: show what an agent asks, and pass the person's answer on."""

import sys

from fleet.client.commands.sends import EXITS, plain_screen
from fleet.client.http import Api, Json
from fleet.client.output import Options, cell
from fleet.client.parser import agent_arg, command
from fleet.client.waiting import Wait
from fleet.errors import Problem
from fleet.text import inert

KEYS = {key.lower(): key for key in ("Enter", "Escape", "Up", "Down", "Tab", "Space", "y", "n")}
KEYS["esc"] = "Escape"
ASKED_AGAIN_AFTER = ("screen-changed", "no-such-option", "no-field", "text-unsafe", "bad-key")
UNANSWERED = "Nothing was answered."


@command("answer", agent_arg("name", nargs="?", default="", help="by default, the first that asks"))
def answer(options: Options) -> int:
    """Show an agent's dialog or question, and ask for your answer.

    A key is pressed only while the screen is still the one that you saw.
    """
    if not sys.stdin.isatty():
        detail = "This asks a person. A script has `fleet dialog show` and `fleet dialog pick`."
        raise Problem("not-a-terminal", detail)
    api = Api()
    asking = api.get("/status", agent=options.name)
    at_dialogs = [need["agents"][0] for need in asking["needs"] if need["kind"] == "dialog"]
    at_dialogs += [each["name"] for each in asking["items"] if each["status"] == "dialog"]
    if at_dialogs:
        return answer_dialogs(api, at_dialogs[0])
    for task in api.every("/tasks", state="waiting", agent=options.name):
        return answer_question(api, task)
    print(f"{options.name or 'No agent'} {'asks nothing' if options.name else 'is asking'}.")
    return 0


def typed_at(prompt: str) -> str:
    try:
        return input(prompt).strip()
    except EOFError:
        return ""


def answer_dialogs(api: Api, name: str) -> int:
    """One dialog may lead to another, and a key may only move its pointer."""
    pane = api.get(f"/agents/{name}/screen")
    while pane["state"] == "dialog":
        print(f"{name} shows:\n\n{plain_screen(pane['capture'])}\n")
        for position, option in enumerate(pane["options"], start=1):
            print(f"  {position}  {cell(option['label'])}")
        said = typed_at("A number, a key such as Escape, or your own words. Nothing leaves it: ")
        if not said:
            print(UNANSWERED)
            return EXITS["held"]
        seen = pane["capture"]
        try:
            pane = pass_on(api, name, pane, said)
        except Problem as refusal:
            if refusal.code not in ASKED_AGAIN_AFTER:
                raise
            print(inert(refusal.detail))
            pane = api.get(f"/agents/{name}/screen")
        else:
            if pane["capture"] == seen:
                print(f"That was pressed, and the screen of {name} has not changed yet.")
                return EXITS["unconfirmed"]
    print(f"{name} shows no dialog now.")
    return 0


def pass_on(api: Api, name: str, pane: Json, said: str) -> Json:
    route, answer = "type", Json(text=said)
    if said.isdecimal() and pane["options"]:
        route, answer = "pick", {"option": int(said)}
    elif said.isdecimal() or said.lower() in KEYS:
        route, answer = "answer", {"key": KEYS.get(said.lower(), said)}
    return api.post(f"/agents/{name}/{route}", answer | {"screen": pane["screen"]})


def answer_question(api: Api, task: Json) -> int:
    print(f"{task['agent']} asks, in task {task['id']}:\n\n{inert(task['question'])}\n")
    said = typed_at("Your answer. Nothing leaves it: ")
    if not said:
        print(UNANSWERED)
        return EXITS["held"]
    send = Wait(api, 60).for_send(api.post("/sends", {"agent": task["agent"], "text": said}))
    print(f"Send {send['id']} is {send['state']}. {cell(send['detail']) if send['detail'] else ''}")
    return EXITS.get(send["state"], 1)
