"""`fleet roster` as a whole process, beside a plain `cat` and `ls` of the same files."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks import compare, timed
from fleet.home import fleet_program
from tests.support import SAMPLES


def run(*command, folder):
    return timed(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True), 9)


if __name__ == "__main__":
    for count in (200, 2000):
        with tempfile.TemporaryDirectory() as folder:
            for number in range(count):
                (journal := Path(folder, f"adepts/domain-{number}/journal")).mkdir(parents=True)
                shutil.copy(SAMPLES / "workpad/adepts/catalog-clean/CLAUDE.md", journal.parent)
                for day in range(10, 20):
                    (journal / f"2026-09-{day}-10-topic.md").write_text("An entry.\n")
            floor = run(
                "sh", "-c", "cat adepts/*/CLAUDE.md; ls adepts/*/ adepts/*/journal/", folder=folder
            )
            compare(
                f"{count} domains",
                run(fleet_program(), "roster", ".", folder=folder),
                floor,
                "0.2 s for 200, linear",
            )
