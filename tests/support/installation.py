"""The product installed from a wheel, away from the checkout, as its users have it."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib.metadata import Distribution

from tests.support import ROOT
from tests.support.service import Service

RELEASED = ROOT / "tests/released"
RELEASED_WHEEL = RELEASED / "fleet_handoffs-0.1.0-py3-none-any.whl"
SCRIPT = "#!{python}\nimport sys\nfrom {module} import {function}\nsys.exit({function}())\n"


def build_wheel(folder):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    [wheel] = folder.glob("*.whl")
    return wheel


class Installation:
    """A virtual environment. Tests have no network, so it borrows our dependencies."""

    def __init__(self, folder, wheel=RELEASED_WHEEL):
        venv.create(folder, symlinks=True)
        self.programs = folder / "bin"
        self.python = self.programs / "python"
        self.fleet = str(self.programs / "fleet")
        [self.packages] = folder.glob("lib/*/site-packages")
        self.install(wheel)

    def install(self, wheel):
        """Put a wheel in the place of whatever was installed."""
        shutil.rmtree(self.packages)
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(self.packages)
        (self.packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        [metadata] = self.packages.glob("*.dist-info")
        for entry in Distribution.at(metadata).entry_points:
            script = self.programs / entry.name
            script.write_text(
                SCRIPT.format(python=self.python, module=entry.module, function=entry.attr)
            )
            script.chmod(0o755)

    def service(self, **settings):
        path = f"{self.programs}:{os.environ['PATH']}"
        return Service(program=self.fleet, PATH=path, **settings)
