"""The tags and filters that every template has."""

import re
from datetime import datetime

from django import forms, template
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.module_loading import import_string
from django.utils.safestring import SafeString, mark_safe

from fleet import clock
from fleet.access import teams
from fleet.models import PurgedSecret
from fleet.sends import console
from fleet.terminal.html import to_html
from fleet.text.render import render
from fleet.web import navigation
from fleet.web.base_form import Pressed, PressedNumber

COMMAND = re.compile(r"`([^`]+)`")

register = template.Library()
register.simple_tag(teams.lead_of)
register.simple_tag(teams.coordinated_by)
register.filter(console.left_in_composer)
register.filter(console.takes_own_words)
TONES = {
    "good": "ready delivered done active kept current finished accepted",
    "work": "busy queued sending requested verified acting resuming packed handed standard "
    "question working transfer",
    "extended": "extended",
    "warn": "draft dialog other-view copy-mode held unconfirmed unknown unplanned unmigrated "
    "unverifiable omitted drifted warning cleared limit stalled worktree unprotected blind send "
    "handoff waiting",
    "bad": "exited gone failed expired conflict broken hard error crashed worker socket",
}
TONE_OF = {word: tone for tone, words in TONES.items() for word in words.split()}


@register.simple_tag(takes_context=True, name="form")
def draw_form(
    context: template.RequestContext, path: str, subject: object = None, **initial: object
) -> SafeString:
    """Draw the `ActionForm` at a dotted path. Keywords give its fields their first values."""
    form = import_string(path)(context.request, subject, **initial)
    return render_to_string(form.template, {"form": form}, context.request)


@register.filter
def carried_fields(form: forms.BaseForm) -> list[forms.BoundField]:
    """The hidden fields, but for one whose value comes from a button."""
    hidden = form.hidden_fields()
    return [each for each in hidden if not isinstance(each.field, Pressed | PressedNumber)]


@register.filter
def general_errors(form: forms.BaseForm) -> list[str]:
    """The errors that have no visible field to stand beside."""
    lists = [form.non_field_errors(), *(each.errors for each in form.hidden_fields())]
    return [str(error) for errors in lists for error in errors]


@register.inclusion_tag("parts/navigation.html", takes_context=True)
def main_navigation(context: template.RequestContext) -> dict[str, object]:
    request = context.request
    user = context["user"]
    route = getattr(request.resolver_match, "url_name", "")
    current = next((area for area in navigation.AREAS if area.holds(route, request.path)), None)
    tabs = current.tabs if current else []
    tabs = [tab for tab in tabs if not tab.operators_only or user.is_operator]
    return {"areas": navigation.AREAS, "current": current, "tabs": tabs, "user": user}


@register.simple_tag(takes_context=True)
def nav_link(context: template.RequestContext, route: str, label: str) -> SafeString:
    url = reverse(route)
    current = "page" if url == context.request.path else "false"
    return format_html('<a href="{}" aria-current="{}">{}</a>', url, current, label)


@register.filter
def tone(word: str) -> str:
    return TONE_OF.get(word, "quiet")


@register.filter
def state(word: str) -> SafeString:
    """A state is a word and a colour, never a colour alone."""
    return format_html('<span class="state {}">{}</span>', tone(word), word)


@register.filter
def ago(moment: datetime | None) -> str:
    if not moment:
        return "never"
    tag = '<time datetime="{}" title="{}">{} ago</time>'
    return format_html(tag, moment.isoformat(timespec="seconds"), in_utc(moment), clock.age(moment))


@register.filter
def exactly(moment: datetime, to: str = "minute") -> SafeString:
    """To the `minute` or the `millisecond`. The browser puts it in the viewer's zone."""
    tag = '<time datetime="{}" data-to="{}">{}</time>'
    return format_html(tag, moment.isoformat(timespec="milliseconds"), to, in_utc(moment))


def in_utc(moment: datetime) -> str:
    """As static/times.js looks for it."""
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


@register.filter
def with_code(sentence: str) -> SafeString:
    """Our sentences put commands between backticks."""
    return mark_safe(COMMAND.sub(r"<code>\1</code>", escape(sentence)))


@register.filter
def terminal(capture: str) -> SafeString:
    masked = PurgedSecret.masker().screen(capture)
    return mark_safe(to_html(masked))  # to_html escapes every character of the screen


@register.filter
def markdown(text: str) -> SafeString:
    return mark_safe(render(text))  # render ends with nh3
