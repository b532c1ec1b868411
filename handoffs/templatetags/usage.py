"""Quota, tokens and costs in templates, after `{% load usage %}`."""

from typing import NamedTuple

from django import template

from fleet.quota.showing import SharedWindow
from handoffs.formats import figures
from handoffs.transcripts import usage
from handoffs.transcripts.usage import Usage

COLOURS = ("work", "good", "extended", "warn", "bad")

register = template.Library()
register.filter("rounded", figures.rounded)
register.simple_tag(usage.total_of, name="usage_of")


@register.filter
def cost(used: Usage) -> str:
    return figures.dollars(used.cost, is_partial=bool(used.unpriced_models))


@register.filter
def cost_note(used: Usage) -> str:
    return figures.cost_note(used.unpriced_tokens, used.unpriced_models)


class Segment(NamedTuple):
    name: str
    colour: str
    x: float
    percent: float


@register.simple_tag
def segments_of(window: SharedWindow) -> list[Segment]:
    """Of a window's bar. Colours repeat, but the key is in the same order."""
    segments, x = [], 0.0
    for number, share in enumerate(window.shares):
        colour = COLOURS[number % len(COLOURS)]
        segments.append(Segment(share.agent, colour, round(x, 1), share.used_percent))
        x += share.used_percent
    if window.other_percent:
        segments.append(
            Segment("elsewhere, or earlier", "quiet", round(x, 1), window.other_percent)
        )
    return segments
