from django.apps import AppConfig


class AdeptsConfig(AppConfig):
    name = "adepts"

    def ready(self) -> None:
        from adepts import jobs, workpads
        from adepts.models import Workpad
        from adepts.workpad.texts import skills
        from fleet import extensions
        from fleet.jobs import register

        register(jobs.UseWorkpad, workpads.run_job)
        register(jobs.RegisterWorkpad, workpads.register_job)
        register(jobs.ForgetWorkpad, workpads.forget_job)

        extensions.worktree_readers.append(workpads.read_for)
        extensions.retention.append(workpads.forget_readings)
        extensions.audited_records["workpad"] = Workpad
        extensions.skills.append(skills)
