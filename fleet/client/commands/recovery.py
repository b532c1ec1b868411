"""Who needs a person, the alerts that say so, what follows a stop, and bringing agents back."""

from fleet.client.calling import call, report
from fleet.client.http import Api, Json
from fleet.client.output import Options, ago, cell, show, show_table
from fleet.client.parser import arg, command, flag
from fleet.errors import Problem
from fleet.terminal import runtimes

REVIVALS_AT_ONCE = 3
REVIVAL_SECONDS = 120
MEANINGS = {
    "alert": "A stop raises an alert, and waits for a person.",
    "auto": "It goes on after limits and API errors, and is revived after a crash.",
}


@command("attention")
def attention(options: Options) -> None:
    columns = ("id", "agent", "kind", "since", "detail", "resolution" if options.all else "outlook")
    empty = "No episode is on record." if options.all else "No episode is open."
    show_table(options, call(options)["items"], *columns, empty=empty)


@command("recovery")
def recovery(options: Options) -> None:
    """Set what follows a usage limit, an API error or a crash. With no mode, show it.

    With `inherit`, an agent follows the fleet's settings again.
    """
    fallback = {options.fallback, options.fallback_runtime, options.fallback_after}
    if not options.mode and fallback != {None}:
        raise Problem("bad-setting", "Name the mode too: fleet recovery auto --fallback NAME")
    policy = call(options) if options.mode else Api().get("/recovery", agent=options.agent)
    whose = f"of {options.agent}" if options.agent else "of every agent without settings of its own"
    if options.agent and not policy["agent"]:
        whose += ", as the fleet's"
    lines = [f"Recovery {whose}: {policy['mode']}.", MEANINGS[policy["mode"]]]
    longer = f"If a limit lasts longer than {policy['fallback_minutes']} min"
    if policy["fallback"] and policy["mode"] == "auto":
        lines.append(f"{longer}, {policy['fallback']} takes the work.")
    if policy["fallback_runtime"] and policy["mode"] == "auto":
        label = runtimes.get(policy["fallback_runtime"]).label
        lines.append(f"{longer}, a new {label} in the same worktree takes the work.")
        lines.append(f"We answer none of its questions, so let {label} trust that folder first.")
    show(options, policy, text="\n".join(lines))


@command("revive", flag("--all", "every agent that has crashed or is gone, as after a reboot"))
def revive(options: Options) -> int:
    """Start agents whose process is gone, each in its own conversation.

    Exits 1 if one of them could not be revived.
    """
    if bool(options.name) == options.all:
        raise Problem("bad-request", "Name one agent, or pass --all.")
    api = Api(timeout=REVIVAL_SECONDS)
    if options.all:
        return revive_all(options, api)
    agent = call(options, api)
    show(options, agent, text=is_back(agent))
    return 0


def revive_all(options: Options, api: Api) -> int:
    from concurrent.futures import ThreadPoolExecutor

    found = api.get("/revivable")
    with ThreadPoolExecutor(REVIVALS_AT_ONCE) as pool:
        outcomes = list(pool.map(lambda name: outcome_for(api, name), found["names"]))
    lines = [outcome["detail"] for outcome in outcomes]
    for host in found["silent_hosts"]:
        lines.append(f"No worker runs on {host}. Start one there, and run this again.")
    record = {"items": outcomes, "silent_hosts": found["silent_hosts"]}
    show(options, record, text="\n".join(lines) or "No agent has crashed or is gone.")
    has_failed = found["silent_hosts"] or not all(outcome["running"] for outcome in outcomes)
    return 1 if has_failed else 0


def outcome_for(api: Api, name: str) -> Json:
    try:
        agent = api.post(f"/agents/{name}/revive")
    except Problem as refusal:
        if refusal.code == "already-running":  # recovery was quicker
            return {"name": name, "running": True, "detail": f"{name} is running already."}
        detail = f"{name} is not back: {cell(refusal.detail)}"
        return {"name": name, "running": False, "detail": detail}
    return {"name": name, "running": True, "detail": is_back(agent)}


def is_back(agent: Json) -> str:
    return f"{agent['name']} is back, in pane {agent['pane']}. {agent['revival']}"


@command(
    "alerts", arg("--limit", type=int, default=20, metavar="N", help="how many; 20 by default")
)
def alerts(options: Options) -> None:
    found = call(options, limit=options.limit)["items"]
    told = [f"{ago(each['created_at'])}  {each['url']}\n{cell(each['message'])}" for each in found]
    show(options, {"items": found}, text="\n\n".join(told) or "No alerts.")


@command("alerts test")
def alerts_test(options: Options) -> int:
    """Send a test to each destination. Exits 1 if one did not take it, or there is none."""
    trials = call(options)
    report(options, trials)
    return 0 if all(trial["delivered"] for trial in trials["items"]) else 1
