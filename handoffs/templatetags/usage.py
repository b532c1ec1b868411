"""Tokens and costs in templates, after `{% load usage %}`."""

from django import template

from handoffs.formats import figures
from handoffs.transcripts import usage
from handoffs.transcripts.usage import Usage

register = template.Library()
register.filter("rounded", figures.rounded)
register.simple_tag(usage.of_session, name="usage_of")


@register.filter
def cost(used: Usage) -> str:
    return figures.dollars(used.cost, is_partial=bool(used.unpriced_models))


@register.filter
def cost_note(used: Usage) -> str:
    return figures.cost_note(used.unpriced_tokens, used.unpriced_models)
