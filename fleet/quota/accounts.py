"""Telling an agent's account. It reads the host's files, so it is never called in a transaction."""

import hashlib
from functools import partial

from fleet.agents import panes
from fleet.install import places
from fleet.models import Account, Agent, Revision
from fleet.text import one_line, spelled

identified: set[int] = set()  # the bindings whose processes this worker has looked at


def identify_once(agent: Agent) -> None:
    if agent.binding_id and (agent.binding_id not in identified or not agent.account_id):
        identify(agent)


def identify(agent: Agent) -> None:
    assert agent.binding
    runtime = agent.terminal
    env = panes.process_of(agent.binding).environment() or agent.launch_env
    if not env:  # our own would name someone else's folder
        return
    user_file = partial(places.path_of, runtime, None, env=env)
    login = runtime.login(env, user_file)
    digest = hashlib.sha256(login.identity.encode(errors="replace")).hexdigest()[:16]
    account, _ = Account.objects.get_or_create(
        {"label": one_line(login.label, 100)},
        host=agent.host,
        runtime=runtime.name,
        folder=spelled(str(user_file(runtime.user_settings_file).parent.resolve())),
        login=digest if login.identity else "",
    )
    if account.pk != agent.account_id:
        agent.change(account=account)
        Revision.note(agent)  # other windows are its own now
    identified.add(agent.binding.pk)
