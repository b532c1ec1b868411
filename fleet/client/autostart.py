"""Installing, restarting and removing the service. Each function returns what to tell the user."""

import os
import time

from fleet import environment
from fleet.client import managers, progress, settings, supervisor
from fleet.client.managers import Background, Manager
from fleet.errors import Problem
from fleet.home import kept_settings, make_private

RUN_BY_HAND = "A `fleet up` is running that was started in another way."


def install(manager: Manager) -> list[str]:
    make_private()
    notes = keep_this_shells_settings()
    manager.install()
    if manager.file:
        notes.append(f"Installed {manager.file}.")
    stop()
    if not supervisor.is_running():
        return [*notes, *start(manager)]
    return [*notes, f"{RUN_BY_HAND} Stop that, and run: fleet service restart"]


def keep_this_shells_settings() -> list[str]:
    """The service gets none of its variables. A database's may be another project's, so is left."""
    stored = kept_settings()
    names = sorted(settings.loaded_with({}).keys() - {"FLEET_URL"})
    given = {name: os.environ[name] for name in names if os.environ.get(name)}
    new = {name: given[name] for name in given if name.startswith("FLEET_") and name not in stored}
    settings.keep(new)
    notes = [f"Kept from this shell: {', '.join(new)}."] if new else []
    for name, value in given.items():
        if (stored | new).get(name) != value:
            notes.append(f"This shell's {name} is not used. To use it: fleet settings set {name}")
    return notes


def restart(manager: Manager) -> list[str]:
    if manager.file and not manager.is_installed:
        raise Problem("service-failed", "No service is installed. Run `fleet service install`.")
    stop()
    if supervisor.is_running():
        raise Problem("already-running", f"{RUN_BY_HAND} Stop that first.")
    return start(manager)


def start(manager: Manager) -> list[str]:
    port = int(kept_settings().get("FLEET_PORT") or environment.USUAL_PORT)
    url = f"http://127.0.0.1:{supervisor.free_port(port)}"
    manager.start()
    deadline = time.monotonic() + supervisor.START_SECONDS
    with progress.working("Starting the service"):
        while not supervisor.healthy(url):
            if manager.has_ended() or time.monotonic() > deadline:
                detail = f"The service did not come up. Its log says why: {manager.log}"
                raise Problem("service-failed", detail)
            time.sleep(0.2)
    return [f"The service is running, at {url}. {manager.outlook()}"]


def stop() -> None:
    """However it was started: an earlier shell may have had a manager that this one lacks."""
    Background().stop()
    if (manager := managers.native()).is_installed:
        manager.stop()


def uninstall() -> list[str]:
    was_running = supervisor.is_running()
    stop()
    notes = []
    if was_running and not supervisor.is_running():
        notes.append("Stopped the service. Agents go on running in tmux, unwatched.")
    if (manager := managers.native()).is_installed:
        manager.uninstall()
        notes.append(f"Removed {manager.file}.")
    return notes
