from django.apps import AppConfig


class FleetConfig(AppConfig):
    name = "fleet"

    def ready(self) -> None:
        from fleet import jobs
        from fleet.jobs import register
        from fleet.worker import binding, examining, operator

        register(jobs.Describe, binding.describe)
        register(jobs.Examine, examining.examine_all)
        register(jobs.Bind, binding.bind)
        register(jobs.Launch, binding.launch)
        register(jobs.AnswerDialog, operator.answer)
        register(jobs.Release, operator.release_here)
        register(jobs.Clear, operator.clear)
