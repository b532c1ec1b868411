"""Reading the night in a terminal."""

import shutil
from collections.abc import Iterator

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
from fleet.text.moments import span
from handoffs.formats.figures import dollars, rounded

SINCE = arg("--since", default="", metavar="WHEN", help="12h, yesterday or a date; 24h by default")
LARGEST_PAGE = 500
NAMES_LISTED = 12
WIDTH_IN_A_PIPE = 120
LEAST_WIDTH_OF_WORDS = 30
COLUMNS = ("agent", "state", "idle", "commits", "cost", "last said")


@command("status", SINCE)
def status(options: Options) -> None:
    """Show what needs you, and each agent's last words, idle time, commits and cost."""
    found = whole_status(Api(), options.since)
    parts = [needs_text(found), agents_text(found), settled_text(found)]
    show(options, found, text="\n\n".join(filter(None, parts)))


@command("agent show", agent_arg("name"), SINCE)
def agent_show(options: Options) -> None:
    """Show one agent: where it runs, what it needs, and what it has said, committed and cost."""
    api = Api()
    agent = api.get(f"/agents/{options.name}")
    found = api.get("/status", agent=options.name, since=options.since, tz=local_zone())
    [activity] = found["items"]
    parts = [
        "\n".join(facts_of(agent, activity)),
        needs_text(found) if found["needs"] else "",
        last_words_text(activity),
        "\n".join([f"{period_of(found).replace('since', 'Since')}:", *work_of(activity)]),
        settled_text(found),
    ]
    record = agent | {"activity": activity, "needs": found["needs"], "settled": found["settled"]}
    show(options, record, text="\n\n".join(filter(None, parts)))


def whole_status(api: Api, since: str) -> Json:
    found = api.get("/status", since=since, tz=local_zone(), limit=LARGEST_PAGE)
    page = found.pop("next_page")
    while page:
        more = api.get("/status", since=found["since"], page=page, limit=LARGEST_PAGE)
        found["items"] += more["items"]
        page = more["next_page"]
    return found


def needs_text(found: Json) -> str:
    if not found["needs"]:
        return found["doubt"] or "Nothing needs you."
    lines = ["Needs you:"]
    for need in found["needs"]:
        lines.append(f"  {heading_of(need)}")
        lines += [f"      {cell(line)}" for line in explanation_of(need) if line]
    return "\n".join(filter(None, [*lines, found["doubt"]]))


def listed(agents: list[str]) -> str:
    names = ", ".join(agents[:NAMES_LISTED])
    if len(agents) > NAMES_LISTED:
        return f"{names} and {len(agents) - NAMES_LISTED} more"
    return names


def heading_of(need: Json) -> str:
    lasted = f"for {time_since(need['since'])}" if need["since"] else ""
    return "  ".join(filter(None, [need["kind"], listed(need["agents"]), lasted]))


def explanation_of(need: Json) -> Iterator[str]:
    yield from questions_of(need) or [need["detail"]]
    plan = [need["outlook"]]
    if need["resets_at"] and seconds_since(need["resets_at"]) < 0:
        plan.append(f"It resets {ago(need['resets_at'])}.")
    if need["next_try_at"] and seconds_since(need["next_try_at"]) < 0:
        plan.append(f"The next try is {ago(need['next_try_at'])}.")
    yield " ".join(plan).strip()
    yield need["url"]


def questions_of(need: Json) -> list[str]:
    questions = need["questions"]
    lines = [f"{asked['agent']}: {asked['text']}" for asked in questions["oldest"]]
    if questions["more"]:
        lines.append(f"and {questions['more']} more")
    return lines


def time_since(timestamp: str) -> str:
    return span(seconds_since(timestamp))


def agents_text(found: Json) -> str:
    if not found["items"]:
        return "No agents. Start one with `fleet launch`."
    rows = [row_of(activity) for activity in found["items"]]
    lines = [f"Agents, with commits and cost {period_of(found)}:", fitted(rows)]
    if any(activity["commits"]["shared"] for activity in found["items"]):
        lines.append(
            "Shared: another agent was working in the same worktree, and may have made it."
        )
    usages = [activity["usage"] for activity in found["items"] if activity["usage"]]
    has_a_price = any(used["cost"] is not None for used in usages)
    if len(usages) > 1 and has_a_price:
        lines.append(f"In all {cost_of(usages)}, estimated at list prices.")
    return "\n".join(lines)


def fitted(rows: list[Json]) -> str:
    """A table whose last words take the room that the terminal has left."""
    heading = table(rows, COLUMNS).splitlines()[0]
    room = shutil.get_terminal_size((WIDTH_IN_A_PIPE, 0)).columns - heading.index("LAST SAID")
    width = max(room, LEAST_WIDTH_OF_WORDS)
    cut = [row | {"last said": shortened(row["last said"], width)} for row in rows]
    return table(cut, COLUMNS)


def row_of(activity: Json) -> Json:
    words = activity["last_words"]
    is_under_its_lead = activity["lead"] and not activity["is_lead"]
    return {
        "agent": f"└ {activity['name']}" if is_under_its_lead else activity["name"],
        "state": activity["state"],
        "idle": time_since(activity["idle_since"]) if activity["idle_since"] else "-",
        "commits": count_of(activity["commits"]),
        "cost": cost_of([activity["usage"]]) if activity["usage"] else "-",
        "last said": words["text"] if words else "-",
    }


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


def facts_of(agent: Json, activity: Json) -> Iterator[str]:
    yield f"{agent['name']}: {state_of(activity)}"
    facts = agent | {"lead": activity["lead"], "big picture": agent["headline"]}
    names = (
        "runtime",
        "role",
        "lead",
        "host",
        "worktree",
        "pane",
        "context_percent",
        "big picture",
    )
    for line in field_lines(facts, *names):
        yield f"  {line}"


def state_of(activity: Json) -> str:
    if activity["working_since"]:
        return f"{activity['state']}, working for {time_since(activity['working_since'])}"
    if activity["idle_since"]:
        return f"{activity['state']}, idle for {time_since(activity['idle_since'])}"
    return cell(activity["state"])


def last_words_text(activity: Json) -> str:
    words = activity["last_words"]
    return f"Last said, {ago(words['at'])}:\n  {cell(words['text'])}" if words else ""


def work_of(activity: Json) -> Iterator[str]:
    yield f"  turns: {activity['turns']}"
    used = activity["usage"]
    if used:
        yield f"  cost: {cost_of([used])} for {rounded(used['total_tokens'])} tokens"
    yield f"  commits: {count_of(activity['commits'])}"
    for commit in activity["commits"]["latest"]:
        remark = ", shared" if commit["shared"] else ""
        yield f"    {commit['sha'][:8]} {shortened(commit['subject'])} ({ago(commit['at'])}{remark})"
