"""Reading the night in a terminal."""

import shutil

from fleet.client.commands import doctor
from fleet.client.commands.usage import local_zone, period_of
from fleet.client.http import Api, Json
from fleet.client.output import (
    Options,
    ago,
    cell,
    field_lines,
    seconds_since,
    shortened,
    show,
    table,
)
from fleet.client.parser import agent_arg, arg, command
from fleet.text import some
from fleet.text.moments import span
from handoffs.formats.figures import dollars, rounded

SINCE = arg("--since", default="", metavar="WHEN", help="12h, yesterday or a date; 24h by default")
LARGEST_PAGE = 500
NAMES_LISTED = 12
WIDTH_IN_A_PIPE = 120
LEAST_WIDTH_OF_WORDS = 30
WIDTH_OF_A_TASK = 36
COLUMNS = ("agent", "status", "idle", "commits", "cost", "task", "last said")
FACTS = (
    "task",
    "runtime",
    "role",
    "lead",
    "host",
    "worktree",
    "pane",
    "context_percent",
    "big picture",
)


@command("status", SINCE)
def status(options: Options) -> None:
    """Show what needs you, and each agent's last words, idle time, commits and cost."""
    api = Api()
    found = api.get("/status", since=options.since, tz=local_zone(), limit=LARGEST_PAGE)
    page = found.pop("next_page")
    while page:
        more = api.get("/status", since=found["since"], page=page, limit=LARGEST_PAGE)
        found["items"] += more["items"]
        page = more["next_page"]
    parts = [
        needs_text(found),
        tasks_text(found),
        quota_text(found),
        agents_text(found),
        settled_text(found),
        "\n".join(line for each in found["advice"] for line in doctor.describe(each)),
    ]
    show(options, found, text="\n\n".join(filter(None, parts)))


@command("agent show", agent_arg("name"), SINCE)
def agent_show(options: Options) -> None:
    """Show one agent: where it runs, what it needs, and what it has said, committed and cost."""
    api = Api()
    agent = api.get(f"/agents/{options.name}")
    found = api.get("/status", agent=options.name, since=options.since, tz=local_zone())
    [activity] = found["items"]

    heading = f"{agent['name']}: {cell(activity['status'])}"
    if activity["status_remark"]:
        heading += f" ({cell(activity['status_remark'])})"
    if activity["working_since"]:
        heading += f", working for {time_since(activity['working_since'])}"
    elif activity["idle_since"]:
        heading += f", idle for {time_since(activity['idle_since'])}"
    facts = agent | {"lead": activity["lead"], "big picture": agent["headline"]}
    facts["task"] = task_of(activity)
    parts = ["\n  ".join([heading, *field_lines(facts, *FACTS)])]
    if found["needs"]:
        parts.append(needs_text(found))
    if words := activity["last_words"]:
        parts.append(f"Last said, {ago(words['at'])}:\n  {cell(words['text'])}")

    work = [f"{period_of(found).replace('since', 'Since')}:", f"turns: {activity['turns']}"]
    if used := activity["usage"]:
        work.append(f"cost: {cost_of([used])} for {rounded(used['total_tokens'])} tokens")
    work.append(f"commits: {count_of(activity['commits'])}")
    for commit in activity["commits"]["latest"]:
        when = ago(commit["at"]) + (", shared" if commit["shared"] else "")
        work.append(f"  {commit['sha'][:8]} {shortened(commit['subject'])} ({when})")
    parts += ["\n  ".join(work), tasks_text(found), quota_text(found), settled_text(found)]

    record = agent | {"activity": activity, "needs": found["needs"], "settled": found["settled"]}
    show(options, record, text="\n\n".join(filter(None, parts)))


def needs_text(found: Json) -> str:
    if not found["needs"]:
        return found["doubt"] or "Nothing needs you."
    lines = ["Needs you:"]
    for need in found["needs"]:
        lasted = f"for {time_since(need['since'])}" if need["since"] else ""
        lines.append("  " + "  ".join(filter(None, [need["kind"], listed(need["agents"]), lasted])))
        questions = [f"{asked['agent']}: {asked['text']}" for asked in need["questions"]["oldest"]]
        if need["questions"]["more"]:
            questions.append(f"and {need['questions']['more']} more")
        plan = need["outlook"]
        if need["resets_at"] and seconds_since(need["resets_at"]) < 0:
            plan += f" It resets {ago(need['resets_at'])}."
        if need["next_try_at"] and seconds_since(need["next_try_at"]) < 0:
            plan += f" The next try is {ago(need['next_try_at'])}."
        if need["kind"] == "dialog":
            plan += f" Answer it with `fleet answer {need['agents'][0]}`."
        explanation = [*(questions or [need["detail"]]), plan.strip(), need["url"]]
        lines += [f"      {cell(line)}" for line in explanation if line]
    return "\n".join(filter(None, [*lines, found["doubt"]]))


def tasks_text(found: Json) -> str:
    if not found["tasks_queued"] and not found["tasks_to_review"]:
        return ""
    return f"Tasks: {found['tasks_queued']} queued, {found['tasks_to_review']} to review. See `fleet task list`."


def quota_text(found: Json) -> str:
    lines = []
    for account in found["accounts"]:
        lines.append(f"Quota of {cell(account['name'])}: {listed(account['agents'])}".rstrip(": "))
        for window in account["windows"]:
            used = f"{window['used_percent']:.0f}% used, resets {ago(window['resets_at'])}"
            shares = [f"{each['agent']} {each['used_percent']:g}%" for each in window["shares"]]
            lines.append(
                f"  {window['label']}: {used}" + (f" ({listed(shares)})" if shares else "")
            )
    return "\n".join(lines)


def listed(agents: list[str]) -> str:
    return some(agents, NAMES_LISTED)


def time_since(timestamp: str) -> str:
    return span(seconds_since(timestamp))


def agents_text(found: Json) -> str:
    if not found["items"]:
        return "No agents. Take on those in your tmux with `fleet adopt --all`, or start one with `fleet launch`."
    rows = [row_of(activity) for activity in found["items"]]
    # The last words take the room that the terminal has left.
    taken = table(rows, COLUMNS).index("LAST SAID")
    room = max(shutil.get_terminal_size((WIDTH_IN_A_PIPE, 0)).columns - taken, LEAST_WIDTH_OF_WORDS)
    rows = [row | {"last said": shortened(row["last said"], room)} for row in rows]
    lines = [f"Agents, with commits and cost {period_of(found)}:", table(rows, COLUMNS)]
    if any(activity["commits"]["shared"] for activity in found["items"]):
        lines.append(
            "Shared: another agent was working in the same worktree, and may have made it."
        )
    usages = [activity["usage"] for activity in found["items"] if activity["usage"]]
    has_a_price = any(used["cost"] is not None for used in usages)
    if len(usages) > 1 and has_a_price:
        lines.append(f"In all {cost_of(usages)}, estimated at list prices.")
    return "\n".join(lines)


def row_of(activity: Json) -> Json:
    words = activity["last_words"]
    is_under_its_lead = activity["lead"] and not activity["is_lead"]
    return {
        "agent": f"└ {activity['name']}" if is_under_its_lead else activity["name"],
        "status": activity["status"],
        "idle": time_since(activity["idle_since"]) if activity["idle_since"] else "-",
        "commits": count_of(activity["commits"]),
        "cost": cost_of([activity["usage"]]) if activity["usage"] else "-",
        "task": shortened(task_of(activity), WIDTH_OF_A_TASK) or "-",
        "last said": words["text"] if words else "-",
    }


def task_of(activity: Json) -> str:
    task = activity["task"]
    if not task:
        return ""
    state = "" if task["state"] == "working" else f"({task['state']}) "
    return f"{task['id']} {state}{task['title']}".strip()


def count_of(commits: Json) -> str:
    remarks = []
    if commits["shared"]:
        remarks.append(f"{commits['shared']} shared")
    if not commits["verified"]:
        remarks.append("unverified")
    return f"{commits['count']} ({', '.join(remarks)})" if remarks else str(commits["count"])


def cost_of(usages: list[Json]) -> str:
    known = [used["cost"] for used in usages if used["cost"] is not None]
    is_partial = any(used["unpriced_models"] for used in usages)
    return dollars(sum(known) if known else None, is_partial)


def settled_text(found: Json) -> str:
    if not found["settled"]:
        return ""
    lines = ["Stops that are over:"]
    for stop in found["settled"]:
        lasted = span(seconds_since(stop["since"]) - seconds_since(stop["resolved_at"]))
        when = f"for {lasted}, until {ago(stop['resolved_at'])}"
        lines.append(f"  {stop['kind']}  {listed(stop['agents'])}  {when}")
        lines.append(f"      {cell(stop['resolution'])}")
    if found["settled_earlier"]:
        lines.append(f"  and {found['settled_earlier']} earlier")
    return "\n".join(lines)
