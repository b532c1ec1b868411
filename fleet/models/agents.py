import shlex
from datetime import datetime
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import connection, models
from django.urls import reverse

from fleet import clock
from fleet.models.base import Record
from fleet.models.purged import PurgedSecret
from fleet.terminal import runtimes
from fleet.terminal.menus import Menu
from fleet.terminal.runtime import Event, Runtime
from fleet.terminal.screen import LimitNotice, PaneState, Screen

if TYPE_CHECKING:
    from fleet.models.attention import Episode
    from fleet.models.turns import Turn

WATCH_SECONDS = 40  # an open page renews it at least every 15


class Socket(Record):
    """One tmux server on one host."""

    host = models.CharField(max_length=255)
    path = models.CharField(max_length=255)
    seen_at = models.DateTimeField(default=clock.now)  # by a worker that serves it
    error = models.TextField(default="")

    class Meta:
        constraints = [models.UniqueConstraint(name="one_socket", fields=["host", "path"])]

    @property
    def is_unserved(self) -> bool:
        return self.seen_at < clock.ago(settings.FLEET_WORKER_LOST_SECONDS)

    @property
    def trouble(self) -> str:
        if self.is_unserved:
            return f"No worker serves {self.path} on {self.host}. Run `fleet worker` there."
        return self.error


class Agent(Record):
    name = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=64, default="")
    runtime = models.CharField(max_length=16)
    coordinator = models.CharField(max_length=64, default="")
    is_lead = models.BooleanField(default=False)  # it directs the agents whose coordinator it is
    host = models.CharField(max_length=255)
    worktree = models.TextField(default="")
    worktree_lost_at = models.DateTimeField(null=True)  # since when its host does not find that
    repository = models.TextField(default="", db_index=True)
    # The socket outlives a binding, so that a sleeping agent wakes where it was.
    socket = models.ForeignKey(Socket, models.PROTECT, null=True, related_name="agents")
    binding = models.OneToOneField("Binding", models.PROTECT, null=True, related_name="+")
    session = models.OneToOneField("Session", models.PROTECT, null=True, related_name="+")
    launch_commands = models.JSONField(default=dict)  # argv by runtime, set by operators only
    launch_env = models.JSONField(default=dict)
    command_given_at = models.DateTimeField(null=True)  # none if it was read from its process
    launch_doubt = models.TextField(default="")  # why none could be read
    # Of its latest process. Agents that have the same one meet a usage limit together.
    account = models.ForeignKey("Account", models.SET_NULL, null=True, related_name="agents")
    asleep = models.BooleanField(default=False)
    retired_at = models.DateTimeField(null=True)
    restored_at = models.DateTimeField(null=True)  # when its rows last came from a backup
    # The lease. Only this worker trusts what it has cached of the agent.
    owner = models.ForeignKey("Worker", models.SET_NULL, null=True, related_name="+")

    # What it last did. Hooks report these, and `fleet.agents.turns` infers what they do not.
    event_at = models.DateTimeField(null=True)
    prompted_at = models.DateTimeField(null=True)
    worked_at = models.DateTimeField(null=True)
    turn_ended_at = models.DateTimeField(null=True)
    followed_at = models.DateTimeField(null=True)  # the last end of a turn that another followed
    background = models.JSONField(default=list)

    # Kept by the apps above, so that the board is one query
    headline = models.TextField(default="")
    # Two hooks tell of each compaction. This is the event of the first, until the second comes.
    half_compaction = models.CharField(max_length=12, default="")
    briefing_owed = models.BooleanField(default=False)  # the hook that was to carry it had gone

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("agent", args=[self.name])

    @property
    def is_manual(self) -> bool:
        return self.runtime == runtimes.MANUAL

    @property
    def terminal(self) -> Runtime:
        return runtimes.get(self.runtime)

    @property
    def socket_path(self) -> str:
        return self.socket.path if self.socket else ""

    @property
    def has_live_pane(self) -> bool:
        return self.binding is not None and not self.binding.is_over

    @property
    def state(self) -> str:
        if self.retired_at:
            return "retired"
        if self.asleep:
            return "asleep"
        if not self.binding:
            return "manual" if self.is_manual else "unbound"
        return PaneState.UNKNOWN if self.trouble else self.binding.state

    @property
    def trouble(self) -> str:
        if self.socket and self.has_live_pane:
            return self.socket.trouble
        return ""

    @property
    def is_as_restored(self) -> bool:
        """Nobody has prompted or started it since a restore, so its rows may be long out of date."""
        if not self.restored_at:
            return False
        signs = (self.prompted_at, self.binding.created_at if self.binding else None)
        return not any(sign and sign > self.restored_at for sign in signs)

    @property
    def reported_end(self) -> datetime | None:
        """When its last turn ended. Where hooks work, an interruption does not count."""
        if self.binding and self.binding.hooked and self.binding.heard:
            return self.binding.heard_at(Event.TURN_END)
        return self.turn_ended_at

    def standing_stop(self) -> "Episode | None":
        """The usage limit or API error that ended its turn, until the model has answered again."""
        stopped = self.episodes.model.STOPPED
        return self.episodes.filter(kind__in=stopped, cause_stands=True).first()

    def open_turn(self) -> "Turn | None":
        return self.turns.filter(ended_at=None).first()

    def lock(self) -> None:
        """Take the row until the transaction ends, and before any row that is the agent's."""
        if connection.features.has_select_for_update:  # SQLite has one writer anyway
            Agent.objects.select_for_update(no_key=True).filter(pk=self.pk).exists()

    def open_session(self, cause: str) -> "Session":
        """End the current context window and start the next."""
        self.close_session()
        session = Session.objects.create(agent=self, cause=cause, runtime=self.runtime)
        self.change(session=session)
        return session

    def close_session(self) -> None:
        self.sessions.filter(ended_at=None).update(ended_at=clock.now())


class Binding(Record):
    """An agent's tie to one process in one pane of one tmux server, with the last look at it."""

    class Ending(models.TextChoices):
        """Why its pane no longer takes input."""

        QUIT = "quit"
        CRASHED = "crashed"
        GONE = "gone"
        ADRIFT = "adrift"  # the process lives, but is suspended or has lost its pane
        UNKNOWN = "unknown"  # it ended before endings were told apart

    class Lack(models.TextChoices):
        """Why its process runs none of our hooks."""

        ABSENT = "absent", "Our hooks are not installed for it."
        UNLOADED = (
            "unloaded",
            "It started before our hooks were installed, and has not loaded them.",
        )
        UNTRUSTED = "untrusted", "It has not been told to trust our hooks."
        OFF = "off", "A flag or a setting turns its hooks off."
        WALLED = "walled", "Its sandbox keeps our hooks from the worker."

    MENDED_BY_A_RESTART = (Lack.ABSENT, Lack.UNLOADED)
    MENDED_IN_PLACE = (Lack.UNTRUSTED, Lack.OFF)

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="bindings")
    socket = models.ForeignKey(Socket, models.PROTECT, related_name="bindings")
    runtime = models.CharField(max_length=16)
    server_pid = models.BigIntegerField()
    server_started = models.BigIntegerField()
    pane = models.CharField(max_length=16)
    pid = models.BigIntegerField()
    pid_started = models.BigIntegerField()
    place = models.JSONField(default=list)  # its session and window, as a `windows.Place`
    hooked = models.BooleanField(default=False)  # whether a hook has ever reported from it
    time_zone = models.CharField(max_length=64, default="")  # in which its process tells the time
    mode = models.CharField(max_length=255, default="")  # as last seen, in its runtime's words
    mode_at = models.DateTimeField(null=True)  # when a person last chose it, or may have
    # Another program started it again, and not as it was. We set it no work until a person has.
    is_unlike = models.BooleanField(default=False)
    ending = models.CharField(max_length=8, choices=Ending, default="")
    ended_at = models.DateTimeField(null=True)

    # What its hooks have shown
    heard = models.JSONField(default=dict)  # by event, when the last one happened
    unprotected = models.CharField(max_length=12, choices=Lack, default="")  # until one reports
    hook_error = models.TextField(default="")  # why the last event that failed did so
    conversation = models.CharField(max_length=255, default="")  # the runtime's session id
    transcript_path = models.TextField(default="")
    last_event = models.CharField(max_length=64, default="")  # its file's name in the mailbox
    farewell = models.CharField(max_length=32, default="")  # its last hook's reason for an end
    unheard_at = models.DateTimeField(null=True)  # of a prompt that only its transcript told of

    state = models.CharField(max_length=12, default=PaneState.UNKNOWN)
    state_at = models.DateTimeField(default=clock.now)
    busy_at = models.DateTimeField(null=True)  # when it last went from idle to busy
    idle_at = models.DateTimeField(null=True)  # since when it is idle, or was when it ended
    stirred_at = models.DateTimeField(null=True)  # when its screen last showed work, roughly
    fingerprint = models.CharField(max_length=16, default="")
    serial = models.BigIntegerField(default=0)  # rises when the screen changes or someone acts
    capture = models.TextField(default="")
    watched_until = models.DateTimeField(null=True)  # until then, every change is captured

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_pane_per_agent", fields=["agent"], condition=models.Q(ended_at=None)
            ),
            models.UniqueConstraint(
                name="one_agent_per_pane",
                fields=["server_pid", "server_started", "pane", "pid", "pid_started"],
                condition=models.Q(ended_at=None),
            ),
        ]

    @property
    def process_key(self) -> str:
        return f"{self.pid}-{self.pid_started}"

    @property
    def bind_command(self) -> str:
        """It binds the agent to whatever runs in this pane now."""
        where = ["--socket", self.socket.path, "--pane", self.pane]
        return shlex.join(["fleet", "agent", "bind", self.agent.name, *where])

    def heard_at(self, event: Event) -> datetime | None:
        moment = self.heard.get(event)
        return datetime.fromisoformat(moment) if moment else None

    @property
    def awaits_a_person(self) -> bool:
        return self.is_unlike and not self.heard_at(Event.PROMPT)

    @property
    def is_over(self) -> bool:
        return self.state in (PaneState.EXITED, PaneState.GONE)

    @property
    def screen(self) -> str:
        """Names what an operator saw. An action carries it back."""
        return f"{self.pk}.{self.serial}"

    @property
    def menu(self) -> Menu | None:
        """The options of the dialog that was open at the last look."""
        if self.state != PaneState.DIALOG:
            return None
        return runtimes.get(self.runtime).menu(Screen(PurgedSecret.masker().screen(self.capture)))

    @property
    def limit_notice(self) -> LimitNotice | None:
        """The runtime's own notice of a usage limit, if the last look showed one."""
        return runtimes.get(self.runtime).read(Screen(self.capture)).limit_notice

    @property
    def is_watched(self) -> bool:
        return self.watched_until is not None and self.watched_until > clock.now()

    def watch(self) -> None:
        """Have the capture follow the pane for a while. Unwatched, it follows only its state."""
        if not self.watched_until or self.watched_until < clock.after(WATCH_SECONDS / 2):
            self.change(watched_until=clock.after(WATCH_SECONDS))


class Session(Record):
    """One context window of an agent."""

    UNPLANNED = "unplanned"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="sessions")
    cause = models.CharField(max_length=16)  # start, cleared, unplanned, or a handoff's action
    runtime = models.CharField(max_length=16)
    ended_at = models.DateTimeField(null=True)
    prompts = models.PositiveIntegerField(default=0)
    own_prompts = models.PositiveIntegerField(default=0)  # those that the service sent itself
    context_percent = models.FloatField(null=True)
    context_tokens = models.BigIntegerField(null=True)
    briefed = models.BooleanField(default=False)
    advised = models.BooleanField(default=False)
    conversation = models.CharField(max_length=255, default="")  # the runtime's session id
    transcript_path = models.TextField(default="")
    reviewed_by = models.CharField(max_length=64, default="")

    class Meta:
        indexes = [
            models.Index(fields=["cause", "created_at"], name="sessions_by_cause"),
            models.Index(fields=["ended_at"], name="sessions_by_end"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("session", args=[self.pk])
