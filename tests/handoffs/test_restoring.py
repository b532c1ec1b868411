"""No work that was open at a backup goes on unasked."""

import pytest

from fleet import access, clock, jobs
from fleet.attention import recovery_policy
from fleet.attention.alerts import notifying
from fleet.models import Alert, AlertChannel, Episode, Job
from fleet.recovery import plan
from fleet.service import restoring, retirement
from handoffs.cycle import autopilot, beginning, policies
from handoffs.jobs import PurgeFiles, WriteGates
from handoffs.memory import notes
from handoffs.models import Autopilot, Transfer
from handoffs.teams import asks
from handoffs.transfers import settling
from tests.support.crew import OPERATOR

pytestmark = pytest.mark.both_stacks(nightly=True)
HOUR = 3600


@pytest.fixture
def ann(crew, repo):
    return crew.add("ann", worktree=str(repo), repository="shop")


@pytest.fixture
def bob(crew, repo):
    return crew.add("bob", worktree=str(repo), repository="shop")


def reloaded(row):
    return type(row).objects.get(pk=row.pk)


@pytest.mark.parametrize("stage", ["requested", "verified", "acting"])
def test_a_restart_ends_no_process(crew, ann, stage):
    process = ann.running
    handoff = beginning.request_as(OPERATOR, ann.agent, "restart")
    crew.run(until=lambda: reloaded(handoff).state == stage)
    typed = list(ann.submitted)

    assert restoring.stop_open_work()["handoffs"] == 1
    crew.time_passes(HOUR)

    assert (reloaded(handoff).state, reloaded(handoff).reason) == ("failed", "restored")
    assert (ann.running, ann.submitted) == (process, typed)


@pytest.mark.parametrize("stage", ["requested", "packed"])
def test_work_that_had_not_changed_hands_stays(crew, ann, bob, stage):
    transfer = crew.transfer(ann, bob)
    crew.run(until=lambda: reloaded(transfer).state == stage)
    restoring.stop_open_work()
    crew.time_passes(HOUR)
    assert (reloaded(transfer).state, reloaded(transfer).holder.name) == ("failed", "ann")
    assert bob.submitted == []


def test_a_taker_is_prompted_only_when_a_person_asks(crew, ann, bob):
    transfer = crew.transfer(ann, bob)
    crew.run(until=lambda: reloaded(transfer).send_id)
    restoring.stop_open_work()
    retirement.retire(OPERATOR, ann.agent)
    crew.time_passes(HOUR)
    assert (reloaded(transfer).state, bob.submitted) == ("held", [])

    settling.retry(OPERATOR, reloaded(transfer))
    crew.run()
    assert (reloaded(transfer).state, len(bob.submitted)) == ("done", 1)


def test_recovery_and_its_fallback_wait_until_the_agent_is_prompted(crew, ann, bob):
    recovery_policy.configure(OPERATOR, None, "auto", "bob")
    ann.meets_limit("Round the prices.")
    restoring.stop_open_work()
    crew.time_passes(HOUR)
    assert (len(ann.submitted), Transfer.objects.count()) == (1, 0)
    assert "restored" in Episode.objects.get(kind="limit").outlook

    ann.meets_limit("Go on.", 5 * HOUR)
    crew.run()
    assert Transfer.objects.get().state == "done"


@pytest.mark.parametrize("noticed", ["before", "after"])
def test_a_process_that_has_ended_is_not_revived(ann, noticed):
    recovery_policy.configure(OPERATOR, None, "auto")
    if noticed == "before":
        ann.agent.episodes.create(kind="crashed", tried_at=clock.after(1))
    restoring.stop_open_work()
    episode, _ = ann.agent.episodes.get_or_create(kind="crashed")
    assert not plan.is_being_tried(episode)
    assert plan.renew(episode).at is None


def test_autopilot_does_not_act_on_the_backups_reading(ann):
    Autopilot.objects.create(mode="handoff")
    ann.agent.session.change(context_percent=95)
    restoring.stop_open_work()
    autopilot.start_waiting()
    assert autopilot.is_full(ann.agent.session, policies.policy(ann.agent))
    assert not ann.agent.handoffs.exists()


def test_asks_notes_alerts_and_links_end(ann, operator):
    ask = asks.ask(OPERATOR, ann.agent, "How many?")
    notes.add_note(OPERATOR, ann.agent, "Mind the refunds.", for_briefing=True)
    channel = AlertChannel.objects.create(key="phone")
    Alert.raise_once("held", "Held.", "/")
    link = access.sign_in_secret(operator.holder)

    restoring.stop_open_work()

    assert (reloaded(ask).state, reloaded(ask.send).state) == ("failed", "failed")
    assert notes.give_with_prompt(ann.agent, "") == ""
    assert notes.unbriefed(ann.agent).exists()
    assert not notifying.waiting_for(channel).exists()
    assert access.usable_link(link) is None


def test_only_the_unfinished_jobs_that_must_happen_are_kept(db):
    overdue = PurgeFiles(1, "0" * 64).start("host")
    overdue.change(start_by=clock.ago(60))
    interrupted = WriteGates(1).start("host")
    interrupted.change(state=Job.State.RUNNING)
    WriteGates(2).start("host").change(state=Job.State.DONE)
    jobs.Launch(1, "").start("host")

    restoring.stop_open_work()

    assert set(Job.objects.all()) == set(Job.due()) == {overdue, interrupted}
