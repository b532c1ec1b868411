from datetime import datetime

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from fleet import clock
from fleet.markup.render import render
from fleet.terminal.html import to_html

register = template.Library()
TONES = {
    "good": "ready delivered done active kept current",
    "work": "busy queued sending requested verified acting resuming standard",
    "extended": "extended",
    "warn": "draft dialog copy-mode held unconfirmed unknown unplanned unmigrated unverifiable "
    "omitted drifted warning cleared",
    "bad": "exited gone failed expired conflict broken hard error",
}
TONE_OF = {word: tone for tone, words in TONES.items() for word in words.split()}


@register.filter
def state(word: str) -> SafeString:
    """A state is a word and a colour, never a colour alone."""
    return format_html('<span class="state {}">{}</span>', TONE_OF.get(word, "quiet"), word)


@register.filter
def ago(moment: datetime | None) -> str:
    if not moment:
        return "never"
    exact = f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    tag = '<time datetime="{}" title="{}">{} ago</time>'
    return format_html(tag, moment.isoformat(timespec="seconds"), exact, clock.age(moment))


@register.filter
def terminal(capture: str) -> SafeString:
    return mark_safe(to_html(capture))  # to_html escapes every character of the screen


@register.filter
def markdown(text: str) -> SafeString:
    return mark_safe(render(text))  # render ends with nh3
