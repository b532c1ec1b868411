"""The open windows of each account, as pages, commands and the API show them."""

from collections.abc import Iterable
from datetime import datetime
from itertools import groupby

from django.db.models import Prefetch, QuerySet
from pydantic import BaseModel, Field

from fleet.models import Agent, QuotaShare, QuotaWindow

MOST_EARLIER = 20  # windows


class Quota(BaseModel):
    window: str = Field(description="Such as five_hour or seven_day")
    used_percent: float
    resets_at: datetime


class Share(BaseModel):
    agent: str
    used_percent: float


class SharedWindow(Quota):
    label: str
    changed_at: datetime
    shares: list[Share] = Field(description="The largest first. They are an estimate.")
    other_percent: float = Field(description="Used outside the fleet, or before it was seen")


class AccountQuota(BaseModel):
    name: str
    runtime: str
    host: str
    folder: str = Field(description="The runtime's settings folder")
    agents: list[str]
    windows: list[SharedWindow]


def with_quota(agents: QuerySet[Agent]) -> QuerySet[Agent]:
    """So that `quota_of` makes no query for each of them."""
    windows = Prefetch("account__windows", QuotaWindow.open(), to_attr="open_windows")
    return agents.prefetch_related(windows)


def quota_of(agent: Agent) -> list[Quota]:
    if not agent.account:
        return []
    windows: Iterable[QuotaWindow] | None = getattr(agent.account, "open_windows", None)
    if windows is None:
        windows = QuotaWindow.open().filter(account=agent.account)
    return [
        Quota(window=each.name, used_percent=each.used_percent, resets_at=each.resets_at)
        for each in windows
    ]


def present(agent: Agent | None = None) -> list[AccountQuota]:
    """Of all accounts, or of one agent's."""
    return by_account(of_its_account(QuotaWindow.open(), agent).order_by("account", "name"))


def earlier(agent: Agent | None = None) -> list[AccountQuota]:
    """The latest windows that have been reset."""
    over = QuotaWindow.objects.exclude(pk__in=QuotaWindow.open()).filter(used_percent__gt=0)
    latest = of_its_account(over, agent).order_by("-resets_at").values("pk")[:MOST_EARLIER]
    return by_account(QuotaWindow.objects.filter(pk__in=latest).order_by("account", "-resets_at"))


def of_its_account(windows: QuerySet[QuotaWindow], agent: Agent | None) -> QuerySet[QuotaWindow]:
    return windows.filter(account=agent.account_id) if agent else windows


def by_account(windows: QuerySet[QuotaWindow]) -> list[AccountQuota]:
    shares = QuotaShare.objects.filter(used_percent__gt=0).order_by("-used_percent", "pk")
    agents = Agent.objects.filter(retired_at=None).only("name", "account").order_by("name")
    windows = windows.select_related("account").prefetch_related(
        Prefetch("shares", shares.select_related("agent")), Prefetch("account__agents", agents)
    )
    return [
        AccountQuota(
            name=str(account),
            runtime=account.runtime,
            host=account.host,
            folder=account.folder,
            agents=[agent.name for agent in account.agents.all()],
            windows=[with_shares(window) for window in its_windows],
        )
        for account, its_windows in groupby(windows, lambda window: window.account)
    ]


def with_shares(window: QuotaWindow) -> SharedWindow:
    shares = [
        Share(agent=share.agent.name, used_percent=round(share.used_percent, 1))
        for share in window.shares.all()
    ]
    return SharedWindow(
        window=window.name,
        label=window.label,
        used_percent=window.used_percent,
        resets_at=window.resets_at,
        changed_at=window.changed_at,
        shares=shares,
        other_percent=max(0, round(window.used_percent - sum(s.used_percent for s in shares), 1)),
    )
