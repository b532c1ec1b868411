from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate, pre_migrate


class FleetConfig(AppConfig):
    name = "fleet"

    def ready(self) -> None:
        from fleet import adoption, extensions, jobs, right_of_way
        from fleet.attention import review
        from fleet.changes import triggers
        from fleet.jobs import register
        from fleet.models import Send
        from fleet.worker import (
            adopting,
            binding,
            examining,
            launching,
            modes,
            noticing,
            operator,
            recovering,
            reviving,
        )

        connection_created.connect(right_of_way.on_new_connection)
        pre_migrate.connect(triggers.before_migrating, sender=self)
        post_migrate.connect(triggers.after_migrating, sender=self)

        register(jobs.Describe, binding.describe)
        register(jobs.Examine, examining.examine_all)
        register(jobs.Bind, binding.bind)
        register(jobs.Launch, launching.launch_and_watch)
        register(jobs.Revive, reviving.revive_job)
        register(jobs.FindRevivable, noticing.find_revivable)
        register(adoption.Search, adopting.search)
        register(adoption.Adopt, adopting.adopt)
        register(jobs.ReportScreen, operator.report_screen)
        register(jobs.AnswerDialog, operator.answer)
        register(jobs.PickOption, operator.pick)
        register(jobs.Release, operator.release_here)
        register(jobs.Clear, operator.clear)
        extensions.audited_records["send"] = Send
        extensions.retirements.append(review.close_for_retirement)
        extensions.agents_with_work += [noticing.agents_with_work, recovering.agents_with_work]
        extensions.after_events += [binding.share_conversation, modes.note_last_words]
