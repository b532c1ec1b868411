import pytest

from adepts.workpad import operations
from adepts.workpad.files import Pad
from tests.support.documents import commit


class Shop:
    """A repository with some code, and a workpad that a test fills."""

    def __init__(self, repo):
        self.repo = repo
        self.root = repo / "docs/workpad"
        self.root.mkdir(parents=True)

    def write(self, name, text):
        path = self.root / "adepts" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def text(self, name):
        return (self.root / "adepts" / name).read_text()

    def index(self, body, covers="src/billing/"):
        self.write("billing/CLAUDE.md", f"---\nsummary: Bills.\ncovers: {covers}\n---\n{body}")

    def files(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}

    def read(self, operation, **arguments):
        return operations.READS[operation](Pad.at(self.root), **arguments)

    def billing(self):
        return self.read("domain", slug="billing")


@pytest.fixture
def shop(repo, monkeypatch):
    for name in ("src/billing/pay.py", "src/billing/gen/api.py", "tests/billing/a.py", "README.md"):
        commit(repo, name)
    monkeypatch.chdir(repo)
    return Shop(repo)
