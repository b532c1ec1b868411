"""Usage as people read it: on its page, and from the command."""

import re
from datetime import UTC, datetime

import pytest

from fleet import clock
from fleet.client.commands.usage import as_text
from handoffs.formats.figures import dollars, rounded
from tests.support import rows
from tests.support.replies import reply

DAY = 86400


@pytest.mark.parametrize(
    ("count", "text"),
    [(0, "0"), (999, "999"), (12_345, "12.3k"), (999_600, "1M"), (2 * 10**9, "2B")],
)
def test_counts_are_rounded_to_three_figures(count, text):
    assert rounded(count) == text


def test_a_small_cost_is_not_shown_as_nothing():
    assert [dollars(each) for each in (0, 0.001, 1234.5)] == ["$0.00", "<$0.01", "$1,234.50"]


def test_the_chart_has_a_bar_for_each_day_in_proportion(operator):
    agent = rows.agent("one")
    reply(agent, at=clock.ago(40 * DAY), input=9_000_000)
    reply(agent, at=clock.ago(3 * DAY), input=1_000_000)
    reply(agent, output=800_000)

    page = operator.page("/usage/")
    assert "Cost each day" in page
    assert re.findall(r'<rect .*height="(.*)%"', page) == ["25.0", "100.0"]
    assert "$5.00" in page
    assert "$14.00" in operator.page("/usage/", since="")
    assert agent.session.get_absolute_url() in operator.page("/usage/", by="session")


def test_usage_that_is_all_older_is_shown_and_the_chart_says_what_it_leaves_out(operator):
    agent = rows.agent()
    for days in (40, 400):
        reply(agent, at=clock.ago(days * DAY), input=1_000_000)

    page = operator.get("/usage/", follow=True).text
    assert "$2.00" in page
    assert "leaves out 1 day" in page
    assert "Show older usage" in operator.page("/usage/", since="30d")


def test_with_an_unpriced_model_the_chart_shows_tokens_and_its_name_stays_text(operator):
    agent = rows.agent()
    reply(agent, input=1_000_000)
    reply(agent, "<b>ours</b>", input=500)
    page = operator.page("/usage/", by="model")
    assert "Tokens each day" in page
    assert "no known price: &lt;b&gt;ours" in page
    assert "<b>ours" not in page


def test_a_reply_with_an_absurd_date_breaks_no_page(operator):
    for year in (1, 1971, 8000, 9999):
        reply(rows.agent(), at=datetime(year, 12, 31, 23, tzinfo=UTC), input=1)
    assert "1972-01-01" in operator.page("/usage/", by="day", since="0002-01-01", tz="Asia/Tokyo")


def test_a_bad_filter_is_named_and_no_figures_are_shown(operator):
    reply(rows.agent(), input=1_000_000)
    page = operator.page("/usage/", since="soon")
    assert "24h, 7d" in page
    assert "$1.00" not in page


def test_the_commands_table_has_a_total_and_says_what_it_leaves_out(operator):
    reply(rows.agent("checkout"), input=1_000_000, output=12_345)
    reply(rows.agent("local"), "home-made", cache_read=1500)
    assert as_text(operator.read("/usage")).splitlines()[2:] == [
        "AGENT     INPUT  OUTPUT  CACHE READ  CACHE WRITE  TOKENS     COST",
        "checkout     1M   12.3k           0            0   1.01M    $1.06",
        "local         0       0        1.5k            0    1.5k  unknown",
        "Total        1M   12.3k        1.5k            0   1.01M   $1.06+",
        "",
        "Cost is an estimate at list prices. It leaves out 1.5k tokens with no known price: home-made.",
        "To set one: fleet price set MODEL --input DOLLARS --output DOLLARS",
    ]


@pytest.mark.parametrize(("zone", "sent"), [("Asia/Tokyo", "Asia/Tokyo"), ("JST-9", "UTC+09:00")])
def test_the_command_counts_days_where_it_is_run(service, zone, sent):
    report = service.fleet("usage", "--since", "yesterday", "--by", "day", "--json", TZ=zone)
    assert report["time_zone"] == sent
    assert datetime.fromisoformat(report["since"]).astimezone(UTC).hour == 15
