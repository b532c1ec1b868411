"""Tokens and their cost, through the API."""

import itertools
from datetime import UTC, datetime

import genai_prices
import pytest
from django.template.loader import render_to_string

from handoffs.transcripts import prices, usage
from tests.support import rows
from tests.support.replies import reply
from tests.support.transcripts import agent_here, follow, lay_out

pytestmark = pytest.mark.both_stacks(nightly=True)
MILLION = 1_000_000  # as input to the default model, they cost a dollar


def costs(caller, **query):
    return [(row["key"], row["cost"]) for row in caller.read("/usage", **query)["items"]]


def price_by_the_library(stored):
    used = genai_prices.Usage(
        input_tokens=stored.input + stored.cache_read + stored.cache_write,
        output_tokens=stored.output,
        cache_read_tokens=stored.cache_read,
        cache_write_tokens=stored.cache_write,
    )
    price = genai_prices.calc_price(used, stored.model, genai_request_timestamp=stored.at)
    return float(price.total_price)


def test_sums_cost_what_the_library_says_of_each_reply_across_tiers_and_price_changes(operator):
    agent = rows.agent()
    models = ["claude-sonnet-4-5-20250929", "claude-opus-4-6", "gemini-2.5-pro", "gpt-5.4", "o3"]
    moments = ["2025-06-01", "2026-03-01", "2026-11-30 23:59:59", "2026-12-01"]
    prompts = [5000, 150_000, 150_000, 200_000, 200_001, 272_001]
    expected = dict.fromkeys(models, 0)
    for model, moment, prompt in itertools.product(models, moments, prompts):
        at = datetime.fromisoformat(moment).replace(tzinfo=UTC)
        tokens = {"input": 700, "cache_write": 300, "cache_read": prompt - 1000, "output": 900}
        expected[model] += price_by_the_library(reply(agent, model, at, **tokens))

    assert dict(costs(operator, by="model")) == pytest.approx(expected, abs=1e-6)
    for by in usage.By:
        total = operator.read("/usage", by=by)["total"]
        assert total["cost"] == pytest.approx(sum(expected.values()))
        assert total["replies"] == agent.replies.count()


def test_an_unknown_models_cost_is_unknown_and_the_total_says_so(operator):
    agent = rows.agent()
    reply(agent, input=MILLION)
    reply(agent, "home-made", input=400, output=100)

    assert costs(operator, by="model") == [("claude-haiku-4-5", 1), ("home-made", None)]
    total = operator.read("/usage")["total"]
    assert (total["cost"], total["unpriced_tokens"]) == (1, 500)
    assert total["unpriced_models"] == ["home-made"]
    part = render_to_string("handoffs/parts/session_usage.html", {"session": agent.session})
    assert "$1.00+" in part
    assert "leaves out 500 tokens with no known price: home-made" in part


def test_usage_is_grouped_by_agent_session_and_repository(operator):
    one, two = (rows.agent(name, repository="/shop") for name in ("one", "two"))
    first = reply(one, input=MILLION).session
    second = one.open_session("compact")
    reply(one, input=4 * MILLION)
    reply(two, input=2 * MILLION)
    reply(rows.agent("past"), folder="/blog", input=3 * MILLION)

    assert costs(operator) == [("one", 5), ("past", 3), ("two", 2)]
    assert costs(operator, by="repository") == [("/shop", 7), ("/blog", 3)]
    assert costs(operator, by="session", agent="one") == [(str(second.pk), 4), (str(first.pk), 1)]


def test_days_are_the_callers_also_when_the_clocks_change(operator):
    agent = rows.agent()
    for moment in ("2025-10-25T21:59Z", "2025-10-25T22:00Z", "2025-10-26T22:59Z"):
        reply(agent, at=datetime.fromisoformat(moment), input=MILLION)

    assert costs(operator, by="day") == [("2025-10-25", 2), ("2025-10-26", 1)]
    assert costs(operator, by="day", tz="Europe/Berlin") == [("2025-10-25", 1), ("2025-10-26", 2)]
    assert costs(operator, by="day", tz="+09:00") == [("2025-10-26", 2), ("2025-10-27", 1)]
    assert costs(operator, since="2025-10-26", tz="Europe/Berlin") == [(agent.name, 2)]


def test_an_agent_sees_only_its_own(db):
    own, other = rows.agent("own"), rows.agent("other")
    reply(own, input=MILLION)
    reply(other, input=MILLION)
    caller = rows.Caller(own)
    assert costs(caller) == [("own", 1)]
    caller.read("/usage", 403, agent="other")


@pytest.mark.parametrize("query", [{"since": "soon"}, {"tz": "Mars/Base"}, {"by": "colour"}])
def test_a_bad_query_is_refused(operator, query):
    assert operator.read("/usage", 422, **query)["detail"]


def test_a_real_transcript_is_counted_with_its_subagent(operator, tmp_path):
    follow(agent_here(), lay_out("claude", tmp_path))
    tokens = operator.read("/usage")["total"]["tokens"]
    assert (tokens["cache_read"], tokens["output"]) == (8100, 180)
    assert tokens["input"] + tokens["cache_read"] + tokens["cache_write"] == 10_800


def test_tokens_are_shown_while_the_library_cannot_be_read(operator, monkeypatch, tmp_path):
    reply(rows.agent("one"), input=MILLION)
    with monkeypatch.context() as broken:
        broken.setattr(prices, "PROGRAM", tmp_path / "missing.py")
        assert costs(operator) == [("one", None)]
    assert costs(operator) == [("one", 1)]
