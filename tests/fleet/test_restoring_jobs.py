from fleet import clock, jobs
from fleet.management.commands import copy_database
from fleet.models import Job
from handoffs.jobs import PurgeFiles, WriteGates


def test_a_restore_keeps_the_unfinished_jobs_that_must_happen(db, monkeypatch):
    monkeypatch.setattr(copy_database, "copy", lambda source, target: None)  # the rows are here
    overdue = PurgeFiles(1, "0" * 64).start("host")
    overdue.change(start_by=clock.ago(60))
    interrupted = WriteGates(1).start("host")
    interrupted.change(state=Job.State.RUNNING)
    WriteGates(2).start("host").change(state=Job.State.DONE)
    jobs.Launch(1, "").start("host")

    copy_database.Command().restore()

    assert set(Job.objects.all()) == set(Job.due()) == {overdue, interrupted}
