"""The README's first screen, with each installer, from the wheel and from a git URL."""

import re
import subprocess
import sys
import zipfile
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from tests.support import ROOT, need
from tests.support.installation import build_wheel
from tests.support.laptop import Laptop
from tests.support.receivers import web_receiver
from tests.support.strays import Stray, usual_socket

pytestmark = pytest.mark.nightly
INSTALLERS_OWN = ("INSTALLER", "REQUESTED", "direct_url.json")


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """Tests have no network, so our dependencies are packed again from where they are installed."""
    folder = tmp_path_factory.mktemp("wheels")
    locked = (ROOT / "requirements.lock").read_text().splitlines()
    for line in [*locked, "pip", "hatchling", *metadata.requires("hatchling")]:
        wanted = Requirement(line)
        if wanted.marker and not wanted.marker.evaluate():
            continue
        found = metadata.distribution(wanted.name)
        tag = re.findall(r"Tag: (.+)", found.read_text("WHEEL"))[-1]
        name = f"{re.sub(r'[-.]', '_', found.name)}-{found.version}-{tag}.whl"
        with zipfile.ZipFile(folder / name, "w", strict_timestamps=False) as wheel:
            for file in found.files:
                if (
                    file.parts[0] != ".."
                    and file.suffix != ".pyc"
                    and file.name not in INSTALLERS_OWN
                ):
                    wheel.write(file.locate(), file)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["uv", "pipx"])
def test_two_commands_protect_an_agent_that_is_running(installer, source, wheels, tmp_path):
    package = build_wheel(tmp_path) if source == "wheel" else f"git+{ROOT.as_uri()}"
    command = [sys.executable, "-m", "pipx", "install"]
    if installer == "uv":
        command = [need("uv", "pip install uv"), "tool", "install", "--no-index"]
    with Laptop() as laptop, web_receiver() as phone:
        stray = Stray(laptop, socket=usual_socket(laptop, "default"))
        offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels, "UV_FIND_LINKS": wheels}
        offline |= {"UV_OFFLINE": "1", "PIPX_DEFAULT_BACKEND": "pip"}
        command += ["--python", sys.executable, package]
        subprocess.run(command, env=laptop.env | offline, cwd=laptop.folder, check=True)
        laptop.program = str(laptop.user_home / ".local/bin/fleet")

        laptop.fleet("adopt", "--all", "--yes", "--alert", phone.url)
        assert "This is a test" in phone.received[0]["message"]
        laptop.fleet("tmux", "install")
        laptop.fleet("handoff", "request", "--wait", cwd=stray.worktree)
        assert str(laptop.user_home) in laptop.fleet("service", "install", "--print")
        assert str(ROOT) not in (laptop.home / "hooks/fleet").read_text()
        laptop.fleet("uninstall", "--all")
