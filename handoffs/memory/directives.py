"""Standing orders, which every briefing repeats word for word.

A directive's text and tag are its author's. Whoever else wants it stricter gets one of their own.
"""

import re
from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet

from fleet import clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Role
from fleet.repo import git
from handoffs.limits import LONGEST_TEXT, check_list, make_room, one_writer
from handoffs.memory import authors, gates, verbatim
from handoffs.models import Directive, Snapshot

Tag = Directive.Tag
Orders = dict[str, Tag]  # by their text
PLACE = re.compile(r"[^/:]+:/(?!/)")  # how a repository with no remote is named: HOST:/FOLDER
WHOLE_NAME = re.compile(r"[^/.]+\.[^/]+/.")  # with its host, which `acme/shop` lacks


def directives(agent: Agent) -> QuerySet[Directive]:
    """Its own, which go with its work."""
    return agent.directives.filter(retired_at=None)


def that_bind(agent: Agent) -> QuerySet[Directive]:
    """Its own, its repository's and the fleet's. Retired ones too."""
    return Directive.objects.filter(Directive.binding(agent, agent.repository))


def in_force(agent: Agent) -> QuerySet[Directive]:
    """All that it has to keep to."""
    return that_bind(agent).filter(retired_at=None)


def shared() -> QuerySet[Directive]:
    """Those in force for the fleet, and then those for each repository."""
    return Directive.objects.filter(agent=None, retired_at=None).order_by("repository", "pk")


def tag_named(name: str | None) -> Tag:
    """An untagged order is simply followed. Working memory spells `hard` as a candidate, 候補."""
    if not name:
        return Tag.AUTO
    name = name.removesuffix("候補")
    if name not in Tag.values:
        raise Problem("bad-tag", "Tag a directive auto, confirm or hard.")
    return Tag(name)


def listed(items: Iterable[tuple[str | None, str]]) -> Orders:
    """A file's (tag, text) items as orders: each text once, under its strictest tag."""
    wanted: Orders = {}
    for name, text in items:
        if len(text) > LONGEST_TEXT:
            detail = f"A directive is at most {LONGEST_TEXT} characters. Shorten {text[:40]!r}."
            raise Problem("bad-text", detail)
        tag = tag_named(name)
        if text not in wanted or tag.is_stricter_than(wanted[text]):
            wanted[text] = tag
    wanted.pop("", None)
    check_list(wanted, "directives")
    return wanted


def add_directive(agent: Agent, text: str, tag: str | None, author: str) -> Directive:
    return add_all(agent, {verbatim(text): tag_named(tag)}, author)[0]


def add_all(
    agent: Agent, wanted: Orders, author: str, source: Snapshot | None = None
) -> list[Directive]:
    """Add every order, or refuse them all."""
    with one_writer(agent):
        known = repeated(agent, wanted, author, archived=source is not None)
        new = [
            Directive(agent=agent, text=text, tag=tag, author=author, source=source)
            for text, tag in wanted.items()
            if text not in known
        ]
        make_room(directives(agent), "directives", adding=len(new))
        for directive in known.values():
            tag = wanted[directive.text]
            is_its_own = directive.author == author and not directive.retired_at
            if is_its_own and tag.is_stricter_than(directive.tag):
                detail = f"directive {directive.pk}: from {directive.tag} to {tag}"
                authors.audit(agent, author, "retag directive", detail)
                directive.change(tag=tag)
        added = Directive.objects.bulk_create(new)
        for directive in added:
            detail = f"directive {directive.pk}: {directive.tag}"
            authors.audit(agent, author, "add directive", detail)
        return [*known.values(), *added]


@transaction.atomic
def add_shared(caller: Caller, repository: str, text: str, tag: str | None) -> Directive:
    """For every agent of a repository, now or later. With none named, for the whole fleet."""
    if caller.agent:
        detail = (
            "Only a person adds a directive for a repository or the fleet. Try `fleet propose`."
        )
        raise Problem("forbidden", detail, 403)
    text, wanted = verbatim(text), tag_named(tag)
    repository = repository and repository_meant(repository)
    beside = shared().filter(repository=repository)
    directive = beside.filter(text=text, author=caller.name).first()
    if not directive:
        make_room(beside, "directives", whose="A repository" if repository else "The fleet")
        directive = beside.create(repository=repository, text=text, tag=wanted, author=caller.name)
        caller.audit("add directive", directive.whom, f"directive {directive.pk}: {wanted}")
    elif wanted.is_stricter_than(directive.tag):
        detail = f"directive {directive.pk}: from {directive.tag} to {wanted}"
        caller.audit("retag directive", directive.whom, detail)
        directive.change(tag=wanted)
    return directive


def repository_meant(typed: str) -> str:
    """By its name or remote, by the end of a name that we know, or by an agent's worktree.

    A mere part of a name will not do, since an order for `shop` would go to `shop-admin`.
    """
    typed = typed.strip()
    places = Agent.objects.exclude(repository="").values_list("repository", "worktree")
    name = typed if PLACE.match(typed) else git.same_remote(typed)
    if any(name == known for known, _ in places):
        return name
    meant = {
        known
        for known, worktree in places
        if (worktree and name == worktree)
        or known.endswith(f":{name}")
        or f"/{known}".casefold().endswith(f"/{name}".casefold())
    }
    if len(meant) == 1:
        return meant.pop()
    is_whole = WHOLE_NAME.match(name) or (":" in typed and "/" in name[1:])
    if not meant and is_whole:  # its first agent is yet to come
        return name
    detail = f"No one repository is known as {typed!r}. Give its folder, or its remote's address."
    raise Problem("not-a-repository", detail)


def check_room(agent: Agent, wanted: Orders, author: str) -> None:
    """Refuse a document's orders as `add_all` would, but with no lock and no write."""
    known = repeated(agent, wanted, author, archived=True)
    make_room(directives(agent), "directives", adding=len(wanted) - len(known))


def repeated(agent: Agent, wanted: Orders, author: str, archived: bool) -> dict[str, Directive]:
    """The directive that already stands for each order, where there is one.

    An archived document that repeats a retired directive does not revive it.
    """
    same_text = that_bind(agent).filter(text__in=wanted)
    standing = list(same_text.filter(retired_at=None))
    known: dict[str, Directive] = {}
    if archived:
        known |= {each.text: each for each in same_text.exclude(retired_at=None)}
    # Only the agent leans on another's: it could retire its own from under a person.
    if not author:
        known |= {
            each.text: each for each in standing if not wanted[each.text].is_stricter_than(each.tag)
        }
    own = [each for each in standing if each.agent_id and each.author == author]
    return known | {each.text: each for each in own}


@transaction.atomic
def retire_directive(caller: Caller, directive: Directive) -> bool:
    """False if it was retired already."""
    if directive.agent:
        caller.may_act_for(directive.agent)
    if directive.gates.exists() and caller.role != Role.OPERATOR:
        raise Problem("forbidden", "Only an operator retires a directive that is a gate.", 403)
    if caller.agent and not directive.is_its_agents:
        raise Problem("forbidden", "Only a person retires a hard directive, or a person's.", 403)
    if not directive.change({"retired_at": None}, retired_at=clock.now()):
        return False
    caller.audit("retire directive", directive.whom, f"directive {directive.pk}")
    for gate in directive.gates.all():
        detail = f"gate {gate.pk}: {gate.pattern}, with its directive"
        caller.audit("remove gate", directive.whom, detail)
    if directive.gates.exists():
        gates.changed_for_all(directive)
    return True
