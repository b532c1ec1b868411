"""Sentences, lengths of time, moments to come, and what gates and tasks wait for, after `{% load status %}`."""

import re
from datetime import datetime

from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from fleet import clock
from fleet.text import moments
from handoffs import queue
from handoffs.board import stops
from handoffs.memory import gates

COMMAND = re.compile(r"`([^`]+)`")

register = template.Library()
register.filter(gates.why_not_in_force)
register.filter(queue.answer_on_its_way)
register.filter(stops.waiting_tasks)


@register.filter
def with_code(sentence: str) -> SafeString:
    """Our sentences put commands between backticks."""
    return mark_safe(COMMAND.sub(r"<code>\1</code>", escape(sentence)))


@register.filter
def lasted(since: datetime, until: datetime | None = None) -> str:
    """One that still grows counts no seconds, so that a live page stays still."""
    seconds = ((until or clock.now()) - since).total_seconds()
    length = "<1 min" if seconds < 60 and not until else moments.span(seconds)
    return format_html('<span class="length" title="Since {}">{}</span>', exactly(since), length)


@register.filter
def ahead(moment: datetime | None) -> str:
    """Nothing, once the moment has passed."""
    seconds = (moment - clock.now()).total_seconds() if moment else 0
    if not moment or seconds <= 0:
        return ""
    tag = '<span class="length" title="{}">in {}</span>'
    return format_html(tag, exactly(moment), moments.span(seconds))


def exactly(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"
