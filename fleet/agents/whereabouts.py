"""Keeping track of what a revival needs and no hook tells: an agent's window and conversation."""

from collections import defaultdict
from contextlib import suppress

from django.conf import settings

from fleet.agents import panes
from fleet.models import Agent, Binding
from fleet.terminal import machine, processes, runtimes, windows
from fleet.terminal.payloads import LONGEST_NAME, LONGEST_PATH, clean
from fleet.terminal.tmux import TmuxError
from fleet.terminal.windows import Place

ROUND_SECONDS = 10


def note_all() -> None:
    """People rename and move their windows at any time."""
    by_socket = defaultdict(list)
    live = Binding.objects.filter(ended_at=None, ending="", socket__host=settings.FLEET_HOST)
    for binding in live.select_related("socket").defer("capture"):
        by_socket[binding.socket.path].append(binding)
    for bindings in by_socket.values():
        note(*bindings)


def note(*bindings: Binding) -> None:
    """They are of one tmux server."""
    places = {}
    with suppress(TmuxError):
        places = windows.places(machine.tmux(bindings[0].socket.path))
    children_of = processes.census()
    for binding in bindings:
        process = panes.process_of(binding).find()
        if not process:  # so the server may be another, with other panes of the same ids
            continue
        place = places.get(binding.pane)
        if place and list(place) != binding.place:
            binding.change(place=list(place))
        if binding.hooked:
            continue
        found = processes.conversation_of(process, runtimes.get(binding.runtime), children_of)
        if found and found.id != binding.conversation:
            binding.change(
                {"hooked": False},
                conversation=clean(found.id, LONGEST_NAME),
                transcript_path=clean(found.transcript_path, LONGEST_PATH),
            )


def last_place(agent: Agent) -> Place | None:
    known = (
        each for each in agent.bindings.order_by("-pk").values_list("place", flat=True) if each
    )
    return next((Place(*each) for each in known), None)
