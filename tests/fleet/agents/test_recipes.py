"""An agent comes back as it was, or waits for a person with the reason."""

import shlex
import shutil
import signal

import psutil
import pytest

from tests.support import need, until
from tests.support.strays import Stray, path_with_stand_in

pytestmark = pytest.mark.guarantee(8)
SANDBOX = "bwrap --dev-bind / / --tmpfs /mnt"
KEY = "hunter2-of-the-agent"


def crash(agent):
    agent.kill()
    agent.needs("crashed")


def revive(agent):
    agent.service.fleet("revive", agent.name)
    agent.refresh_pane()
    return agent.runtime_process()


def restart_worker(service, **env):
    service.stop("worker", signal.SIGTERM)
    service.start("worker", **env)
    until(service.has_worker, 60, service.log)


def is_sandboxed(process):
    return "bwrap" in [parent.name() for parent in process.parents()]


def test_it_keeps_its_variables_gains_none_and_waits_for_a_secret_that_is_lost(parts):
    old_login, new_login = parts.folder / "old-ssh-agent", parts.folder / "new-ssh-agent"
    old_login.touch()
    restart_worker(parts, SSH_AUTH_SOCK=str(old_login))
    agent = Stray(
        parts,
        f"env -u LANG SSH_AUTH_SOCK={old_login} AWS_PROFILE=read-only ACME_KEY={KEY} fleet-stand-in",
    )
    agent.adopt()
    parts.end_tmux(agent.socket)
    parts.sockets.add(agent.socket)
    old_login.unlink()
    theirs = {
        "SSH_AUTH_SOCK": str(new_login),
        "AWS_PROFILE": "admin",
        "KUBECONFIG": "/etc/production",
    }

    restart_worker(parts, ACME_KEY="another", **theirs)
    agent.needs("gone")
    refusal = parts.fleet("revive", agent.name, "--json", code=1)
    assert refusal["code"] == "not-as-it-was"
    assert "no longer have the value of ACME_KEY" in agent.needs("gone")["detail"]

    restart_worker(parts, ACME_KEY=KEY, **theirs)
    env = revive(agent).environ()
    assert (env["AWS_PROFILE"], env["ACME_KEY"]) == ("read-only", KEY)
    assert env["SSH_AUTH_SOCK"] == str(new_login)
    assert not {"KUBECONFIG", "LANG"} & env.keys()
    files = [path for path in parts.home.rglob("*") if path.is_file()]
    assert not [path for path in files if KEY.encode() in path.read_bytes()]


def test_the_sandbox_that_a_script_made_is_made_again_and_the_script_is_not_run(service, tmp_path):
    need("bwrap", "apt-get install bubblewrap")
    script = tmp_path / "sandbox.sh"
    script.write_text(f'echo ran >> {tmp_path}/ran; {SANDBOX} fleet-stand-in "$@"; true\n')
    agent = Stray(service, f"sh {script}")
    assert agent.adopt()["command"] == [*SANDBOX.split(), "fleet-stand-in"]

    agent.hand_off("restart")
    assert is_sandboxed(agent.runtime_process())
    crash(agent)
    assert is_sandboxed(revive(agent))
    assert (tmp_path / "ran").read_text() == "ran\n"


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("unshare -Ur fleet-stand-in", "we cannot see the command that made it"),
        ("setpriv --no-new-privs fleet-stand-in", "we cannot see the command that made it"),
        (
            'node -e \'process.title = "fleet-stand-in"; require("child_process").execSync("fleet-stand-in", {stdio: "inherit"})\'',
            "written its name over its command line",
        ),
        (f"{SANDBOX} sh -c 'fleet-stand-in; true'", "inside bwrap, whose command line"),
        (f"{SANDBOX} --file 9 /mnt/x fleet-stand-in 9</dev/null", "an open file"),
    ],
)
def test_one_in_a_sandbox_that_we_cannot_make_is_neither_ended_nor_revived(service, line, why):
    need("bwrap", "apt-get install bubblewrap")
    agent = Stray(service, line)

    assert why in " ".join(agent.adopt()["notes"])
    assert why in service.fleet("handoff", "request", agent.name, "--action", "restart", code=1)
    assert why in service.fleet("agent", "command", agent.name, code=1)
    crash(agent)
    assert why in service.fleet("revive", agent.name, code=1)


def test_one_that_a_person_starts_again_more_strictly_stays_so(service):
    agent = Stray(service, "STRICT=0 fleet-stand-in")
    agent.adopt()
    crash(agent)
    agent.keys("clear; STRICT=1 fleet-stand-in --deny rm", "Enter")
    agent.shows("ready")
    agent.adopt()
    until(lambda: not agent.attention())

    said = service.fleet("agent", "command", agent.name, "--env", "EXTRA=1")
    assert said.endswith("fleet-stand-in --deny rm\n")
    crash(agent)
    process = revive(agent)

    assert shlex.join(process.cmdline()).endswith("--deny rm")
    assert (process.environ()["STRICT"], process.environ()["EXTRA"]) == ("1", "1")


def test_one_of_which_the_host_has_no_record_waits_until_its_command_is_accepted(service):
    agent = Stray(service)
    agent.adopt()
    crash(agent)
    (service.home / f"recipes/{agent.name}.json").unlink()

    assert "has no record" in service.fleet("revive", agent.name, code=1)
    service.fleet("agent", "command", agent.name)
    assert isinstance(revive(agent), psutil.Process)


@pytest.mark.parametrize("wall", ["--unshare-pid --proc /proc", "--ro-bind {home} {home}"])
def test_one_whose_sandbox_keeps_our_hooks_out_is_unprotected_and_stays_inside(service, wall):
    need("bwrap", "apt-get install bubblewrap")
    agent = Stray(service, f"{SANDBOX} {wall.format(home=service.home)} fleet-stand-in")
    agent.adopt()

    assert "Its sandbox keeps our hooks" in agent.needs("unprotected")["detail"]
    agent.hand_off("restart")
    assert is_sandboxed(agent.runtime_process())


def test_what_a_launch_script_exports_is_left_to_the_script(service, tmp_path):
    script = tmp_path / "start.sh"
    script.write_text("export GH_TOKEN=from-a-vault; exec fleet-stand-in")
    agent = Stray(service, "OWN=1 fleet-stand-in")
    agent.adopt()
    service.fleet(
        "agent", "command", agent.name, "--", "sh", script, PATH=path_with_stand_in(service)
    )
    crash(agent)
    assert revive(agent).environ()["GH_TOKEN"] == "from-a-vault"

    script.write_text("exec fleet-stand-in")
    crash(agent)
    env = revive(agent).environ()

    assert (env["OWN"], env.get("GH_TOKEN")) == ("1", None)


def test_a_program_whose_folder_was_of_one_login_is_found_where_its_shell_now_finds_it(
    service, tmp_path
):
    path_with_stand_in(service)
    for login in ("old", "new"):
        (tmp_path / login).mkdir()
        shutil.copy(service.folder / "bin/fleet-stand-in", tmp_path / login)
    (tmp_path / ".profile").write_text(f"PATH={tmp_path}/new:$PATH")
    env = f"HOME={tmp_path} SHELL=/bin/bash PATH={tmp_path}/old:/usr/bin:/bin"
    agent = Stray(service, f"{env} fleet-stand-in --deny rm")
    agent.adopt()
    shutil.rmtree(tmp_path / "old")
    crash(agent)

    assert revive(agent).cmdline()[1:] == [f"{tmp_path}/new/fleet-stand-in", "--deny", "rm"]

    # One that an operator named, and that never ran, may have been a sandbox.
    unseen = {"argv": [f"{tmp_path}/jail/fleet-stand-in"]}
    service.api.post(f"/agents/{agent.name}/command", unseen)
    crash(agent)
    assert "program-missing" in service.fleet("revive", agent.name, code=1)
