"""`fleet service`: running `fleet up` with no terminal, from login on."""

from fleet.client.output import Options, show, show_notes
from fleet.client.parser import command, flag

PRINT = flag("--print", "only print the systemd unit or the LaunchAgent")


def print_the_file(options: Options) -> None:
    from fleet.client import managers

    manager = managers.native()
    text = manager.text()
    show(options, {"file": str(manager.file), "text": text}, text=text.rstrip())


@command("service install", PRINT)
def install(options: Options) -> None:
    """Start the service now, and at every login. It gets this shell's PATH.

    Without systemd or launchd it is only started, in the background.
    """
    from fleet.client import autostart, identity, managers

    if options.print:
        return print_the_file(options)
    identity.require_a_person()
    return show_notes(options, autostart.install(managers.current()))


@command("service restart")
def restart(options: Options) -> None:
    """Restart the service, as after an upgrade or a new setting. Agents go on running."""
    from fleet.client import autostart, identity, managers

    identity.require_a_person()
    show_notes(options, autostart.restart(managers.current()))


@command("service uninstall", PRINT)
def uninstall(options: Options) -> None:
    """Stop the service, and start it no more. Agents go on running, and your data stays."""
    from fleet.client import autostart, identity

    if options.print:
        return print_the_file(options)
    identity.require_a_person()
    return show_notes(options, autostart.uninstall(), "Nothing changed. No service is installed.")


@command("service status", PRINT)
def status(options: Options) -> int:
    """Say whether the service answers, and starts at login. Exits 1 unless it answers."""
    from fleet.client import identity, managers, supervisor

    if options.print:
        print_the_file(options)
        return 0
    manager = managers.current()
    url = identity.stored().get("url", "")
    is_running = supervisor.is_running() and supervisor.healthy(url)
    lines = [f"The service is running, at {url}." if is_running else "The service does not answer."]
    if manager.is_installed:
        lines.append(f"It is installed under {manager.label}. {manager.outlook()}")
    elif manager.file:
        lines.append("It does not start at login. For that: fleet service install")
    else:
        lines.append(manager.outlook())
    record = {
        "running": is_running,
        "url": url,
        "installed": manager.is_installed,
        "manager": manager.label,
        "log": manager.log,
    }
    show(options, record, text="\n".join([*lines, f"Log: {manager.log}"]))
    return 0 if is_running else 1
