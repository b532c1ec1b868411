from django.apps import AppConfig


class HandoffsConfig(AppConfig):
    name = "handoffs"

    def ready(self) -> None:
        from fleet import extensions
        from handoffs import (
            autopilot,
            briefing_files,
            cycle,
            gates,
            grounding,
            hooks,
            outbox,
            preview,
            purge,
            safety,
            spools,
            steps,
        )
        from handoffs.formats.skills import skills
        from handoffs.models import Handoff, Snapshot

        extensions.event_handlers += [gates.on_event, hooks.on_event, autopilot.on_event]
        extensions.retirements.append(cycle.cancel_for_retirement)
        extensions.chores += [cycle.enforce_deadlines, autopilot.start_waiting]
        extensions.retention += [autopilot.forget_readings, spools.expire]
        extensions.needing_a_person.append(lambda: cycle.needing_a_person().count())
        extensions.needing_a_person.append(lambda: autopilot.paused().count())
        extensions.gauges |= {"handoffs": Handoff.objects.all, "snapshots": Snapshot.objects.all}

        extensions.jobs |= {
            "ground": grounding.ground_job,
            "probe": grounding.probe_job,
            "prepare briefing": briefing_files.prepare_briefing_job,
            "preview": preview.preview_job,
            "outbox": outbox.collect,
            "gates": gates.write_local,
            "purge files": purge.purge_files,
        }
        extensions.send_guards.append(safety.guard)
        extensions.attendants.append(steps.attend)
        extensions.agents_with_work.append(steps.agents_with_work)
        extensions.worktree_readers.append(lambda agent: gates.write_local(agent.pk))
        extensions.skills.append(skills)
