"""Importing what the real CLIs wrote while nobody followed them."""

from pathlib import Path

import pytest

from tests.support import until
from tests.support.panes import Real

PAST_SESSIONS = {
    "claude": ".claude/projects",
    "codex": ".codex/sessions",
    "gemini": ".gemini/tmp",
    "copilot": ".copilot/session-state",
    "opencode": ".local/share/opencode",
}


@pytest.mark.nightly
@pytest.mark.parametrize("runtime", PAST_SESSIONS)
def test_the_folder_that_the_manual_names_is_imported_once(service, runtime):
    agent = Real(service, runtime, hooks=False, bind=False)
    agent.type("SAY alpha")
    until(lambda: agent.screen().count("alpha") >= 2, 30, agent.screen)
    folder = Path(agent.lab["home"], PAST_SESSIONS[runtime])
    service.api.post("/agents", {"name": f"past-{runtime}", "runtime": "manual"})

    def imported():
        service.fleet("import", folder, "--agent", f"past-{runtime}")
        entries = service.api.every(f"/agents/past-{runtime}/transcript")
        return [entry["text"] for entry in entries if entry["kind"] in ("prompt", "answer")]

    until(lambda: imported() == ["SAY alpha", "alpha"], 30, lambda: str(imported()))
    assert imported() == ["SAY alpha", "alpha"]
