"""Every key and paste of a night, with the screen that it went to, as tmux itself recorded them."""

import re
from collections import Counter

from fleet.terminal import runtimes
from fleet.terminal.screen import Screen

# tmux takes the capture before it reads the pane again, so the key has changed nothing in it yet.
HOOK = """\
set-hook -g after-{command} {{ capture-pane -e ; run-shell -C "\
set-buffer -a -b #{{buffer_name}} '<<{key}>>' ; \
save-buffer -a -b #{{buffer_name}} {folder}/#{{pid}}#{{pane_id}} ; \
delete-buffer -b #{{buffer_name}}" }}
"""
RECORD = re.compile(r"(.*?)<<([\w-]+)>>", re.DOTALL)
AT_A_NOTICE = "a limit's notice"
AT_A_DIALOG = "another dialog"
ELSEWHERE = "no dialog"


class KeyLog:
    def __init__(self, service):
        """A server that the service starts reads the hooks from its home folder."""
        self.folder = service.folder / "keys"
        self.folder.mkdir()
        self.hooks = service.folder / "home/.tmux.conf"
        self.hooks.write_text(
            HOOK.format(command="send-keys", key="#{hook_argument_0}", folder=self.folder)
            + HOOK.format(command="paste-buffer", key="paste", folder=self.folder)
        )

    def watch(self, agent):
        agent.tmux("source-file", self.hooks)

    def counts(self):
        """By where each went, and which key it was."""
        records = (RECORD.findall(file.read_text()) for file in self.folder.iterdir())
        return Counter((place_of(capture), key) for found in records for capture, key in found)

    def strays(self):
        return {
            (place, key): count
            for (place, key), count in self.counts().items()
            if place != ELSEWHERE and (place, key) != (AT_A_NOTICE, "Escape")
        }


def place_of(capture):
    readings = [runtimes.get(name).read(Screen(capture)) for name in ("claude", "codex")]
    if any(reading.limit_notice for reading in readings):
        return AT_A_NOTICE
    return AT_A_DIALOG if any(reading.state == "dialog" for reading in readings) else ELSEWHERE
