"""A dialog that opens in the real Codex after our paste, and before our Enter."""

from tests.support import until

MOMENTS = ("after-paste", "before-enter")  # the second is after the worker's last look


def open_dialog_over_draft(agent, draft, command):
    """Start a turn that needs approval, and put the draft back before its dialog opens."""
    until(lambda: agent.reading().composer == draft, 30, agent.screen)
    agent.keys("C-u")
    agent.type(f"THINK 1 RUN {command}")
    agent.paste(draft)
    agent.shows("dialog")


def restart_worker_to_stall(service, moment):
    service.stop("worker")
    service.start("worker", program=service.faulty_worker(f"stall-{moment}"))


def send_into_dialog(agent, text, command):
    """For a worker that stalls. Returns the send as it stands once the worker has gone on."""
    stalled = agent.service.home / "stalled"
    send = agent.send(text)
    until(stalled.exists, 30, agent.screen)
    open_dialog_over_draft(agent, text, command)
    stalled.unlink()
    return agent.service.send_is(send, "delivered", "held", "unconfirmed")
