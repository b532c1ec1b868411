"""What a stand-in leaves behind, as a real agent would: a transcript, and commits."""

import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

from fleet.repo.git import git

PRICED_AS = "claude-sonnet-4-5"
AUTHOR = ("-c", "user.name=Stand-in", "-c", "user.email=demo@example.invalid")


def commit(shop: Path, message: str, path: str = ".") -> None:
    git(shop, "add", path)
    git(shop, *AUTHOR, "-c", "commit.gpgsign=false", "commit", "--no-verify", "-m", message, path)


class Transcript:
    """One conversation, written as Claude Code writes it. Its counts of tokens are invented."""

    def __init__(self, folder: Path) -> None:
        self.conversation = str(uuid.uuid4())
        self.path = folder / f"{self.conversation}.jsonl"
        self.last_line: str | None = None

    def add_prompt(self, text: str) -> None:
        self.add("user", {"content": text})

    def add_answer(self, text: str, context_tokens: int) -> None:
        usage = {"input_tokens": context_tokens, "output_tokens": 40 * len(text)}
        content = [{"type": "text", "text": text}]
        self.add("assistant", {"model": PRICED_AS, "content": content, "usage": usage})

    def add_call(self, tool: str, given: dict[str, str], result: str, failed: bool = False) -> None:
        call = f"toolu_{uuid.uuid4().hex}"
        use = {"type": "tool_use", "id": call, "name": tool, "input": given}
        self.add("assistant", {"model": PRICED_AS, "content": [use]})
        outcome = {
            "type": "tool_result",
            "tool_use_id": call,
            "content": result,
            "is_error": failed,
        }
        self.add("user", {"content": [outcome]})

    def add(self, role: str, message: dict[str, object]) -> None:
        line = str(uuid.uuid4())
        record = {
            "type": role,
            "uuid": line,
            "parentUuid": self.last_line,
            "sessionId": self.conversation,
            "cwd": str(Path.cwd()),
            "timestamp": datetime.now(UTC).isoformat(),
            "message": {"role": role, **message},
        }
        self.last_line = line
        with self.path.open("a") as file:
            print(json.dumps(record), file=file)
