"""The main navigation: an area for each thing that people come to do, with a tab for each page."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tab:
    route: str
    label: str
    operators_only: bool = False


@dataclass(frozen=True)
class Area:
    label: str
    tabs: list[Tab]  # the area's own link leads to the first
    records: tuple[str, ...] = ()  # where the addresses of its pages without a tab begin
    counts_needs: bool = False

    def holds(self, route: str, path: str) -> bool:
        return path.startswith(self.records) or any(tab.route == route for tab in self.tabs)


AREAS = [
    Area(
        "Agents",
        [
            Tab("board", "Board"),
            Tab("queue", "Queue"),
            Tab("timeline", "Timeline"),
            Tab("usage", "Usage"),
            Tab("directives", "Directives"),
        ],
        records=("/agents/", "/episodes/", "/handoffs/", "/sends/", "/transfers/"),
    ),
    Area(
        "Needs you",
        [Tab("console", "Console"), Tab("questions", "Questions")],
        counts_needs=True,
    ),
    Area(
        "Review",
        [
            Tab("review", "Tasks"),
            Tab("log", "Log"),
            Tab("rescues", "Rescues"),
            Tab("spools", "Spools"),
            Tab("drafts", "Write"),
        ],
        records=(
            "/compare/",
            "/drafts/",
            "/entries/",
            "/rescues/",
            "/sessions/",
            "/snapshots/",
            "/tasks/",
        ),
    ),
    Area("Adepts", [Tab("workpads", "Workpads")], records=("/workpads/",)),
    Area(
        "Admin",
        [
            Tab("audit", "Audit"),
            Tab("access", "Access", operators_only=True),
            Tab("alerts", "Alerts", operators_only=True),
        ],
    ),
]
