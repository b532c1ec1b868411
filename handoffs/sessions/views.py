"""A session's page, and the links to its entries."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from fleet.models import Role, Session
from fleet.web.api import Request
from fleet.web.pages import allow
from fleet.web.submitting import is_htmx, submit
from handoffs import purge
from handoffs.memory.note_forms import AddNote
from handoffs.models import Entry
from handoffs.sessions import story
from handoffs.sessions.forms import PurgeEntry, WhichStretch
from handoffs.sessions.stretches import address_of
from handoffs.sessions.words import Words
from handoffs.snapshots.forms import MarkReviewed


@allow(Role.COORDINATOR, "GET", "POST")
def session_page(request: Request, pk: int) -> HttpResponse:
    session = get_object_or_404(Session.objects.select_related("agent"), pk=pk)
    if "reviewed" in request.POST:
        return submit(request, MarkReviewed, session)
    if request.method == "POST":
        return submit(request, AddNote, session)

    which = WhichStretch(session, request.GET)
    stretch = which.stretch()
    context = {
        "session": session,
        "which": which,
        "stretch": stretch,
        "story": story.story_of(stretch, linked=which.chosen.get("entry")),
        "follows": story.may_grow(stretch),
        "may_purge": request.caller.role == Role.OPERATOR,
        "successor": story.successor(session),
    }
    if is_htmx(request):
        return render(request, "handoffs/story/story.html", context)
    context["predecessor"] = story.predecessor(session)
    return render(request, "handoffs/session.html", context)


@allow(Role.COORDINATOR)
def entry_link(request: Request, pk: int) -> HttpResponse:
    """An entry's lasting address. To a page that shows it shortened, it gives the whole."""
    entry = get_object_or_404(Entry, pk=pk)
    if is_htmx(request):
        return render(request, "handoffs/story/words.html", {"words": Words(entry, whole=True)})
    return redirect(address_of(entry))


@allow(Role.OPERATOR, "GET", "POST")
def purge_entry(request: Request, pk: int) -> HttpResponse:
    entry = get_object_or_404(Entry, pk=pk)
    if request.method == "POST":
        return submit(request, PurgeEntry, entry)
    context = {"entry": entry, "words": Words(entry), "plan": purge.plan(entry)}
    return render(request, "handoffs/purge_entry.html", context)
