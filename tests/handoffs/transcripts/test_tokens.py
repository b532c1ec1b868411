"""Tokens and prices that the plain totals of a reply, or its model's plain name, would get wrong."""

from datetime import UTC, datetime

import pytest

from fleet.client.transcript_files import Conversation, only_source_in
from fleet.terminal.transcripts.entries import Tokens
from handoffs.cycle import readings
from handoffs.transcripts import prices
from tests.support import rows
from tests.support.replies import reply
from tests.support.transcripts import ClaudeFile, agent_here, append, follow

MILLION = 1_000_000


def costs(operator):
    return {row["key"]: row["cost"] for row in operator.read("/usage", by="model")["items"]}


def test_an_advisor_and_writes_for_an_hour_have_their_own_prices(operator, tmp_path):
    advice = {"type": "advisor_message", "model": "claude-opus-4-5", "output_tokens": MILLION}
    usage = {
        "input_tokens": 0,
        "output_tokens": 0,
        "cache_read_input_tokens": 0,
        "cache_creation_input_tokens": 100_000,
        "cache_creation": {"ephemeral_1h_input_tokens": 60_000},
        "iterations": [{"type": "message", "input_tokens": 7}, advice | {"input_tokens": 10_000}],
    }
    file, agent = ClaudeFile(tmp_path / "one.jsonl"), agent_here()
    file.prompt("Ask the advisor.")
    file.answer("Done.", usage=usage, model="claude-haiku-4-5")
    follow(agent, file.path)

    assert costs(operator) == pytest.approx({"claude-haiku-4-5": 0.17, "claude-opus-4-5": 25.05})
    assert readings.latest_reply(agent).context_tokens == 100_000


def copilot_file(path, *runs):
    """Each run is a number of answers, and the calls and tokens that its shutdown reports."""
    records = [{"type": "session.start", "data": {"sessionId": "s"}}]
    for answers, calls, tokens, *more in runs:
        usage = {"inputTokens": tokens, "cacheReadTokens": tokens // 2, "outputTokens": calls}
        metrics = {"gpt-5.4": {"requests": {"count": calls}, "usage": usage}}
        records += [*more, *answers * [{"type": "assistant.message", "data": {"content": "Yes."}}]]
        records.append({"type": "session.shutdown", "data": {"modelMetrics": metrics}})
    stamp = "2026-12-01T00:00:00Z"
    append(path, *(each | {"id": str(n), "timestamp": stamp} for n, each in enumerate(records)))
    return path


RECORDED = {"type": "session.usage_record", "data": {"usage": {"inputTokens": 7}}}


@pytest.mark.parametrize(
    ("runs", "tokens"),
    [
        pytest.param([(2, 2, 100), (3, 3, 400)], Tokens(250, 5, 250), id="each run by itself"),
        pytest.param([(2, 2, 100), (3, 5, 400)], Tokens(200, 5, 200), id="from the start"),
        pytest.param([(1, 1, 100, RECORDED)], Tokens(7), id="beside each reply's own"),
    ],
)
def test_an_older_copilots_totals_count_once(tmp_path, runs, tokens):
    conversation = Conversation(only_source_in(copilot_file(tmp_path / "events.jsonl", *runs)))
    conversation.close()
    assert conversation.tokens == tokens


def test_a_sum_of_short_prompts_is_not_priced_as_a_long_one(operator, tmp_path):
    agent = agent_here(runtime="copilot")
    follow(agent, copilot_file(tmp_path / "events.jsonl", (1, 100, 2 * MILLION)))
    total = operator.read("/usage")["total"]
    assert (total["replies"], total["cost"]) == (100, pytest.approx(2.7515))
    assert readings.latest_reply(agent) is None


def test_a_gateways_name_for_a_model_has_a_price(operator):
    agent = rows.agent()
    names = {
        "us.anthropic.claude-sonnet-4-5-20250929-v1:0": 0.33,
        "global.anthropic.claude-opus-4-6-v1[1m]": 0.5,
        "claude-sonnet-4-5[1m]": 0.3,
        "anthropic/claude-sonnet-4.5": 0.3,
        "openai/gpt-5.4": 0.25,
    }
    for name in names:
        reply(agent, name, datetime(2026, 6, 1, tzinfo=UTC), input=100_000)
    assert costs(operator) == pytest.approx(names)
    assert prices.window_of("claude-sonnet-4-5[1m]") == MILLION


def test_an_operators_price_takes_the_place_of_any_other_until_it_is_unset(operator):
    agent = rows.agent()
    for model in ("home/made", "claude-haiku-4-5"):
        reply(agent, model, input=MILLION, output=MILLION, cache_read=MILLION)
        operator.call("/prices", {"model": model, "input": 2, "output": 10, "cache_read": 0})
    assert costs(operator) == {"home/made": 12, "claude-haiku-4-5": 12}

    operator.call("/prices", {"model": "home/made", "input": -1, "output": 1}, 422)
    operator.call("/prices/unset", {"model": "home/made"})
    operator.call("/prices/unset", {"model": "home/made"}, 404)
    assert costs(operator)["home/made"] is None
    assert [each["model"] for each in operator.read("/prices")["items"]] == ["claude-haiku-4-5"]
