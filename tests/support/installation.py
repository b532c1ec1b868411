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
RELEASES = ("ada752c", "1523062")  # oldest first; each has a folder in RELEASED
LATEST = RELEASES[-1]
SCRIPT = "#!{python}\nimport sys\nfrom {module} import {function}\nsys.exit({function}())\n"


def wheel_of(release):
    [wheel] = (RELEASED / release).glob("*.whl")
    return wheel


LATEST_WHEEL = wheel_of(LATEST)


def build_wheel(folder):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    [wheel] = folder.glob("*.whl")
    return wheel


class Installation:
    """A virtual environment. Tests have no network, so it borrows our dependencies."""

    def __init__(self, folder, wheel=LATEST_WHEEL):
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
