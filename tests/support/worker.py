"""A worker in this process. It has no threads: a test says when an owner takes its next message."""

import threading
import time
from contextlib import ExitStack, contextmanager
from unittest import mock

from django.conf import settings

from fleet import clock, dispatch
from fleet.hooks import script
from fleet.models import Worker
from fleet.presence import here
from fleet.worker.lanes import Lanes
from fleet.worker.owner import Follow, this_thread
from fleet.worker.scheduler import Scheduler


class Killed(BaseException):
    """The worker dies."""


class Arrival(threading.Condition):
    def wait_for(self, predicate, timeout=None):
        """No other thread could bring a message, and the clock may be the test's."""
        return predicate() or (time.sleep(timeout) if timeout else None)


class InlineWorker(ExitStack):
    def __init__(self):
        super().__init__()
        script.write()
        self.lanes = Lanes()
        self.lanes.close()
        row = Worker.objects.create(host=settings.FLEET_HOST, pid=1, pid_started=1)
        self.callback(Worker.objects.filter(pk=row.pk).delete)
        self.enter_context(mock.patch.object(here, "worker", row, create=True))
        self.enter_context(mock.patch.object(here, "watching_since", clock.ago(3600), create=True))
        self.enter_context(mock.patch.object(dispatch, "local_worker", Scheduler(self.lanes)))

    @property
    def scheduler(self):
        return dispatch.local_worker

    @contextmanager
    def as_owner_of(self, agent_id):
        """If it is killed meanwhile, the next worker remembers nothing."""
        owner = self.scheduler.owner_of(agent_id)
        owner.arrival = Arrival()
        this_thread.owner = owner
        try:
            yield owner
        except Killed:
            dispatch.local_worker = Scheduler(self.lanes)
            raise
        finally:
            this_thread.owner = None

    def move_once(self, agent_id):
        with self.as_owner_of(agent_id) as owner:
            return owner.move_once()

    def look(self, agent):
        with self.as_owner_of(agent.pk) as owner:
            owner.look()
        return owner

    def follow(self, agent):
        with self.as_owner_of(agent.pk) as owner:
            owner.state.refresh(here.worker)
            owner.handle(Follow())
        return owner
