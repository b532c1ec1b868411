"""Alerts, and whether they get through."""

from fleet.client.calling import call, report
from fleet.client.output import Options, ago, cell, show
from fleet.client.parser import arg, command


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
