"""Released names of the hook, whose work `Runtime.report` now does."""

from fleet.terminal.runtime import Event, Json, Runtime

SHELL_TOOLS = ("Bash", "run_shell_command", "exec_command", "shell", "PowerShell")
HOUSEKEEPING = r"\.fleet/restart/|\bfleet'? (handoff|check|brief|whoami)\b|/api/v1/handoffs"


def describe(runtime: Runtime, event: Event, payload: Json) -> Json:
    hooks = {meaning: hook for hook, meaning in runtime.events.items()}
    return runtime.report(hooks.get(event, "status"), payload)
