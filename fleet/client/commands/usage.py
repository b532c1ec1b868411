import time
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from fleet.client.calling import call
from fleet.client.http import Json
from fleet.client.output import Options, cell, show
from fleet.client.parser import command
from handoffs.formats.figures import cost_note, dollars, rounded

SETTING_A_PRICE = "To set one: fleet price set MODEL --input DOLLARS --output DOLLARS"
TITLES = ["INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "TOKENS", "COST"]


@command("usage")
def usage(options: Options) -> None:
    found = call(options, tz=local_zone())
    show(options, found, text=as_text(found))


def local_zone() -> str:
    """Its name knows of summer time. A zone such as TZ=JST-9 has only an offset."""
    import tzlocal

    offset = time.strftime("%z")
    with suppress(LookupError, ValueError):
        name = tzlocal.get_localzone_name()
        if name and datetime.now(ZoneInfo(name)).strftime("%z") == offset:
            return name
    return offset


def as_text(report: Json) -> str:
    if not report["items"]:
        return (
            f"No usage {period_of(report)}. It is counted from agents' transcripts. "
            "For past sessions: fleet import FOLDER"
        )
    total = report["total"]
    rows = [[report["by"].upper(), *TITLES]]
    for item in report["items"]:
        heading = f"{item['key']} ({item['agent']})" if item["agent"] else cell(item["key"])
        rows.append([heading or "unknown", *figures_of(item)])
    rows.append(["Total", *figures_of(total)])
    heading_width, *widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = "\n".join(  # headings to the left, and figures to the right
        "  ".join([heading.ljust(heading_width), *map(str.rjust, figures, widths)])
        for heading, *figures in rows
    )
    note = cost_note(total["unpriced_tokens"], total["unpriced_models"])
    advice = f"\n{SETTING_A_PRICE}" if any(total["unpriced_models"]) else ""
    return f"Usage {period_of(report)}\n\n{aligned}\n\n{cell(note)}{advice}"


def period_of(report: Json) -> str:
    if not report["since"]:
        return "so far"
    return f"since {datetime.fromisoformat(report['since']).astimezone():%Y-%m-%d %H:%M %Z}"


def figures_of(usage: Json) -> list[str]:
    counts = [usage["tokens"][kind] for kind in ("input", "output", "cache_read", "cache_write")]
    cost = dollars(usage["cost"], is_partial=bool(usage["unpriced_models"]))
    return [*map(rounded, counts), rounded(usage["total_tokens"]), cost]
