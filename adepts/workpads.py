"""Workpads as the service knows them. Only the worker of a workpad's host opens its files."""

import hashlib
import json
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet

from adepts import jobs
from adepts.models import Reading, Use, Workpad
from adepts.workpad import files, operations, references
from adepts.workpad.files import Pad
from fleet import agents, clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Worker
from fleet.repo import git
from fleet.text import spelled

READ_SECONDS = 5
MOST_PATHS = 200  # in one question of who knows them


def question(operation: str, arguments: dict[str, Any]) -> str:
    """The key under which a reading is kept."""
    return hashlib.sha256(json.dumps([operation, arguments], sort_keys=True).encode()).hexdigest()


def visible_to(caller: Caller) -> QuerySet[Workpad]:
    rows = Workpad.objects.order_by("repository", "path")
    agent = caller.agent
    if not agent:
        return rows
    visible = Q(pk__in=Use.objects.filter(agent=agent).values("workpad"))
    if agent.repository:
        visible |= Q(repository=agent.repository)
    return rows.filter(visible)


def read(workpad: Workpad, operation: str, **arguments: Any) -> dict[str, Any]:
    """A fresh answer if the host gives one soon, else its last one. `read_at` tells the age."""
    fresh = Worker.alive().filter(host=workpad.host).exists()
    if fresh:
        try:
            jobs.UseWorkpad(workpad.pk, operation, arguments).ask(workpad.host, wait=READ_SECONDS)
        except Problem as problem:
            if problem.code != "no-worker":
                raise
            fresh = False
    reading = workpad.readings.filter(question=question(operation, arguments)).first()
    if not reading:
        detail = f"No worker on {workpad.host} has read this yet. Start one."
        raise Problem("no-worker", detail, 409)
    return {**reading.answer, "read_at": reading.created_at, "fresh": fresh}


def write(caller: Caller, workpad: Workpad, operation: str, **arguments: Any) -> dict[str, Any]:
    subject, slug = f"workpad {workpad.pk}", arguments.get("slug", "")
    job = jobs.UseWorkpad(workpad.pk, operation, arguments)
    try:
        result: dict[str, Any] = job.ask_once(workpad.host, wait=READ_SECONDS)
    except Problem as problem:
        if problem.code == "outcome-unknown":
            caller.audit(f"workpad {operation}", subject, f"{slug}, outcome unknown")
        raise
    is_preview = not arguments.get("apply", True)
    if not is_preview:
        caller.audit(f"workpad {operation}", subject, slug)
    return result


def register(caller: Caller, host: str, path: str, checkout: str) -> Workpad:
    path = agents.absolute(path, "workpad")
    if checkout:
        checkout = agents.absolute(checkout, "checkout")
    pk = jobs.RegisterWorkpad(host, path, checkout).ask(host, wait=READ_SECONDS)
    caller.audit("register workpad", f"workpad {pk}", path)
    return Workpad.objects.get(pk=pk)


def remove(caller: Caller, workpad: Workpad) -> None:
    """Take it off the list. No file is touched, and its host need not be there."""
    with transaction.atomic():
        caller.audit("remove workpad", f"workpad {workpad.pk}", workpad.path)
        Workpad.objects.filter(pk=workpad.pk).delete()
    jobs.ForgetWorkpad(workpad.host, workpad.path).start(workpad.host)


def of_agent(agent: Agent) -> Workpad | None:
    return agent.workpads.first()


class Branch(NamedTuple):
    name: str
    checkout: str
    agents: list[Agent]
    own_domains: list[str]  # that the main checkout lacks


def branches_of(workpad: Workpad, slugs: set[str]) -> list[Branch]:
    """Its linked worktrees in which agents work, as each was last read."""
    uses = workpad.uses.filter(agent__retired_at=None).exclude(checkout__in=("", workpad.checkout))
    found: dict[str, Branch] = {}
    for use in uses.select_related("agent").order_by("-read_at"):
        branch = Branch(use.branch, use.checkout, [], sorted(use.domains.keys() - slugs))
        found.setdefault(use.checkout, branch).agents.append(use.agent)
    return sorted(found.values(), key=lambda branch: branch.name)


def forget_readings(cutoff: datetime) -> None:
    Reading.objects.filter(created_at__lt=cutoff).delete()


# In the worker


def run_job(workpad_id: int, operation: str, arguments: dict[str, Any]) -> Any:
    """A write returns its answer. A read stores its own, for when this host is away."""
    workpad = Workpad.objects.filter(pk=workpad_id).first()
    if not workpad:
        raise Problem("workpad-gone", "The workpad was removed.", 404)
    given = dict(arguments)
    agent_id = given.pop("agent_id", None)
    if agent_id and operation in operations.WRITES:  # never into another checkout in its place
        pad = (workpad.uses.filter(agent=agent_id).exclude(path="").first() or workpad).pad
    else:
        slug = given.get("slug") or references.slug_in(given.get("path", ""))
        pad = pad_for(workpad, agent_id, slug)
    if not pad.root.is_dir():
        raise Problem("workpad-gone", f"{pad.root} no longer exists on {workpad.host}.", 404)
    if operation in operations.WRITES:
        return spelled(operations.WRITES[operation](pad, **given))
    answer = spelled(operations.READS[operation](pad, **given))
    fields = {"answer": answer, "created_at": clock.now()}
    workpad.readings.update_or_create(question=question(operation, arguments), defaults=fields)
    return None


def pad_for(workpad: Workpad, agent_id: int | None, slug: str) -> Pad:
    """An agent is answered from its own worktree. So is anyone, of a domain that only that has."""
    main = workpad.pad
    is_elsewhere = slug and not main.has_folder(f"adepts/{slug}")
    if agent_id or is_elsewhere:
        for use in workpad.uses.exclude(path="").order_by("pk"):
            pad = use.pad
            is_wanted = use.agent_id == agent_id if agent_id else pad.has_folder(f"adepts/{slug}")
            if is_wanted and pad.root.is_dir():
                return pad
    return main


def remember(host: str, pad: Pad, repository: str) -> Workpad:
    """The worktrees of a repository share one row, which is the main checkout's if that has one."""
    rows = Workpad.objects.filter(host=host, repository=repository).order_by("pk")
    twins = [row for row in rows if pad.is_twin_of(row.pad)]
    chosen = pad.in_the_main_checkout()
    if not chosen:
        chosen = twins[0].pad if twins else pad
    place = {"path": str(chosen.root), "checkout": str(chosen.checkout), "repository": repository}
    with transaction.atomic():
        workpad = Workpad.objects.filter(host=host, path=place["path"]).first()
        workpad = workpad or next(iter(twins), None)
        if not workpad:
            workpad, _ = Workpad.objects.get_or_create(place, host=host, path=place["path"])
        workpad.change(None, **place)
        for twin in (each for each in twins if each.pk != workpad.pk):
            twin.uses.update(workpad=workpad)
            twin.delete()
    if not workpad.readings.filter(question=question("roster", {})).exists():
        run_job(workpad.pk, "roster", {})
    return workpad


def register_job(host: str, path: str, checkout: str) -> int:
    if not Path(path).is_dir():
        raise Problem("no-such-folder", f"{path} is not a folder on {host}.", 404)
    tree = files.tree_above(Path(checkout).resolve()) if checkout else None
    pad = Pad.at(Path(path), tree)
    files.register(pad)
    return remember(host, pad, git.repository(pad.checkout)).pk


def forget_job(host: str, path: str) -> None:
    is_registered_again = Workpad.objects.filter(host=host, path=path).exists()
    if not is_registered_again:
        files.unregister(path)
