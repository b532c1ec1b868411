from django.apps import AppConfig


class HandoffsConfig(AppConfig):
    name = "handoffs"

    def ready(self) -> None:
        from fleet import extensions
        from fleet.changes import sources
        from fleet.jobs import register
        from handoffs import attention, changes, jobs, revocation
        from handoffs.archive import purge
        from handoffs.briefing import grounding, heard, reminding
        from handoffs.cycle import autopilot, hooks, safety, settling
        from handoffs.formats.skills import skills
        from handoffs.leading import answering, asks, notices
        from handoffs.memory import gates, spools
        from handoffs.models import Directive, Handoff, Snapshot
        from handoffs.transcripts import erasing, following, naming
        from handoffs.transfers import fallback, givers, invoking
        from handoffs.transfers import settling as transfers
        from handoffs.turns import answers, inferred, reported
        from handoffs.worker import (
            briefing_files,
            commits,
            examining,
            outbox,
            preview,
            standby,
            steps,
            tidying,
            transfer_steps,
            unreported,
        )
        from handoffs.worker import hooks as on_host

        extensions.event_handlers.append(naming.on_event)  # first, so that others can catch up
        extensions.event_handlers += [gates.on_event, hooks.on_event, autopilot.on_event]
        extensions.event_handlers.append(naming.refile)  # once a new session has been opened
        extensions.event_handlers += [heard.on_event, reminding.on_event]
        extensions.retirements.append(settling.cancel_for_retirement)
        extensions.chores += [settling.enforce_deadlines, autopilot.start_waiting]
        extensions.retention += [autopilot.forget_readings, spools.expire, erasing.expire_results]
        extensions.retention.append(heard.forget_before)
        extensions.attention_sources += attention.SOURCES
        sources.followed += changes.SOURCES
        extensions.gauges |= {"handoffs": Handoff.objects.all, "snapshots": Snapshot.objects.all}
        for model in (Directive, Handoff, Snapshot):
            extensions.audited_records[model.__name__.lower()] = model

        register(jobs.Ground, grounding.ground_job)
        register(jobs.Probe, grounding.probe_job)
        register(jobs.PrepareBriefing, briefing_files.prepare_briefing_job)
        register(jobs.Preview, preview.preview_job)
        register(jobs.CollectOutbox, outbox.collect)
        register(jobs.WriteGates, gates.write_local)
        register(jobs.PurgeFiles, purge.purge_files)

        extensions.before_events += [
            tidying.on_tool,  # first, since the tool is already on its way
            unreported.look_before_answering,
            on_host.notice_new_process,
            on_host.read_transcript,
            on_host.collect_staged_files,
            on_host.stage_answer,
            on_host.probe_for_briefing,
            on_host.prepare_owed_briefing,
            on_host.check_staged_snapshot,
        ]
        extensions.after_events += [
            on_host.write_briefing_file,
            on_host.keep_unbriefed_mark,
            standby.note_event,
        ]
        extensions.may_answer_tool |= {
            gates.on_event: gates.may_deny,
            hooks.on_event: hooks.may_answer_tool,
            autopilot.on_event: autopilot.may_answer_tool,
        }
        for silent in (naming.on_event, naming.refile, heard.on_event, reminding.on_event):
            extensions.may_answer_tool[silent] = lambda agent, event: False
        extensions.send_guards.append(safety.guard)
        extensions.attendants += [steps.attend, tidying.attend]
        extensions.loops.append((tidying.ROUND_SECONDS, tidying.tidy_all))
        extensions.interruptions.append(attention.cut_a_handoff_short)
        following.listeners.append(attention.note_unheard_prompt)
        extensions.agents_with_work.append(steps.agents_with_work)
        extensions.worktree_readers.append(lambda agent: gates.write_local(agent.pk))
        following.listeners.append(unreported.on_new_entries)
        extensions.loops.append((following.ROUND_SECONDS, following.Follower().follow))
        extensions.examiners.append(examining.examine)
        extensions.loops.append((standby.ROUND_SECONDS, standby.renew_outdated))
        following.listeners.append(standby.note_change)
        extensions.skills.append(skills)

        extensions.event_handlers.append(invoking.on_event)
        extensions.may_answer_tool[invoking.on_event] = lambda agent, event: False
        extensions.attendants.append(transfer_steps.attend)
        extensions.agents_with_work.append(transfer_steps.givers_with_work)
        extensions.agents_with_work.append(transfer_steps.takers_with_work)
        extensions.send_guards.append(givers.guard)
        extensions.recovery_guards.append(givers.why_not_resumed)
        extensions.reliefs.append(fallback.relieve)
        extensions.chores += [transfers.enforce_deadlines, revocation.cancel_all]
        extensions.retirements.append(transfers.nudge_for_retirement)
        extensions.attention_sources.append(transfers.stopped_transfers)

        extensions.event_handlers.append(reported.on_event)
        extensions.may_answer_tool[reported.on_event] = lambda agent, event: False
        extensions.retirements.append(reported.cut_off)
        extensions.chores += [inferred.end_unreported, inferred.begin_unreported]
        extensions.retention.append(answers.forget_before)
        extensions.loops.append((commits.ENDED_ROUND_SECONDS, commits.read_for_ended_turns))
        extensions.loops.append((commits.OPEN_ROUND_SECONDS, commits.read_for_open_turns))

        extensions.event_handlers.append(answering.on_event)  # once the turn is recorded
        extensions.may_answer_tool[answering.on_event] = lambda agent, event: False
        extensions.chores.append(answering.fail_the_hopeless)
        extensions.chores += [notices.withdraw_outdated, notices.tell_idle_leads]
        extensions.retention.append(asks.forget_before)
