"""Sentences, lengths of time, moments to come, and what gates and tasks wait for, after `{% load status %}`."""

from datetime import datetime

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from fleet import clock
from fleet.attention.needs import Need
from fleet.models import Episode
from fleet.recovery.resets import AT_A_TIME
from fleet.templatetags.fleet import exactly, in_utc, with_code
from fleet.text import moments
from handoffs import queue, status
from handoffs.board import stops
from handoffs.memory import gates

register = template.Library()
register.filter(gates.why_not_in_force)
register.filter(queue.answer_on_its_way)
register.filter(stops.waiting_tasks)
register.simple_tag(status.of, name="status_of")


@register.filter
def cause(stop: Episode | Need) -> SafeString:
    """A runtime tells of a reset by its host's clock, which may not be the viewer's."""
    said = with_code(stop.detail)
    if not stop.resets_at:
        return said
    when = exactly(stop.resets_at)
    return mark_safe(AT_A_TIME.sub(lambda found: f"{found['announces']}{when}", said))


@register.filter
def lasted(since: datetime, until: datetime | None = None) -> str:
    """One that still grows counts no seconds, so that a live page stays still."""
    seconds = ((until or clock.now()) - since).total_seconds()
    length = "<1 min" if seconds < 60 and not until else moments.span(seconds)
    return format_html('<span class="length" title="Since {}">{}</span>', in_utc(since), length)


@register.filter
def ahead(moment: datetime | None) -> str:
    """Nothing, once the moment has passed."""
    seconds = (moment - clock.now()).total_seconds() if moment else 0
    if not moment or seconds <= 0:
        return ""
    tag = '<span class="length" title="{}">in {}</span>'
    return format_html(tag, in_utc(moment), moments.span(seconds))
