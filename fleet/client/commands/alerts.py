"""Alerts, and whether they get through."""

from fleet.client.http import Api, Json
from fleet.client.output import ago, cell, show, show_table
from fleet.client.parser import Options, arg, command


@command(
    "alerts", arg("--limit", type=int, default=20, metavar="N", help="how many; 20 by default")
)
def alerts(options: Options) -> None:
    """List the latest alerts, newest first."""
    found = Api().get("/alerts", limit=options.limit)["items"]
    text = "\n\n".join(map(told, found))
    show(options, {"items": found}, text=text or "No alerts.")


def told(alert: Json) -> str:
    return f"{ago(alert['created_at'])}  {alert['url']}\n{cell(alert['message'])}"


@command("alerts test")
def alerts_test(options: Options) -> int:
    """Send a test to each destination. Exits 1 if one did not take it, or there is none."""
    trials = Api().post("/alerts/test")["items"]
    show_table(options, trials, "destination", "delivered", "detail", empty="")
    return 0 if all(trial["delivered"] for trial in trials) else 1
