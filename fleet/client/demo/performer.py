"""A stand-in with a part in the demo: tasks, a transcript, and perhaps one mishap."""

import argparse
import os
import signal
import time
from pathlib import Path

from fleet.client.demo.standin import StandIn
from fleet.client.demo.story import AFTER_REVIEW, CHECK, LIMIT, TASKS, Step, Task
from fleet.client.demo.traces import Transcript, commit
from fleet.repo import staging

SENT_BACK = "is back from review"


class Performer(StandIn):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(options.topic, options.interrupt, pace=2)
        self.name: str = options.name
        self.folder: Path = options.folder
        self.mishap: str | None = options.mishap
        self.record = Transcript(self.folder)
        self.memory = self.folder / f"{self.name}.task"  # a file, since a crash forgets the rest
        self.prompt = ""

    def hook(self, name: str, **payload: object) -> None:
        if payload.get("source") == "clear":
            self.record = Transcript(self.folder)
        place = {"session_id": self.record.conversation, "transcript_path": str(self.record.path)}
        super().hook(name, **place, **payload)

    def respond(self, text: str) -> None:
        self.record.add_prompt(text)
        self.prompt = text
        if self.task_in(text) and SENT_BACK not in text:
            self.memory.write_text(text)
        happened = self.folder / f"{self.mishap}.happened"
        if not self.mishap or happened.exists():
            super().respond(text)
            return
        happened.touch()
        time.sleep(self.pace)
        if self.mishap == "crash":
            self.say("● Reading the table of rates, all of it at once...")
            os.kill(os.getpid(), signal.SIGKILL)
        self.say(f"  ⎿  {LIMIT}")
        self.hook("StopFailure", error="rate_limit", last_assistant_message=LIMIT)

    def task_in(self, text: str) -> Task | None:
        return next((task for task in TASKS.get(self.topic, []) if task.prompt in text), None)

    def work(self, text: str) -> None:
        super().work(text)
        self.record.add_answer(self.answer, self.percent * 2000)

    def carry_on(self) -> str:
        if SENT_BACK in self.prompt and (task := self.task_in(self.prompt)):
            steps = [Step(AFTER_REVIEW, task.steps[0].file), Step("13 passed")]
            return self.finish(steps, "I have made the changes that the review asked for.")
        task = self.task_in(self.memory.read_text()) if self.memory.exists() else None
        if not task:
            return super().carry_on()
        if task.question and task.prompt in self.prompt:
            return task.question
        self.memory.unlink()
        return self.finish(task.steps, task.answer)

    def finish(self, steps: list[Step], answer: str) -> str:
        for step in steps:
            self.take_step(step)
        staging.write(staging.staged_path(str(Path.cwd()), self.name, "task"), f"done: {answer}")
        return answer

    def take_step(self, step: Step) -> None:
        if not step.file:
            has_failed = "failed" in step.text
            printed = f"Exit code 1\n{step.text}" if has_failed else step.text
            self.record.add_call("Bash", {"command": CHECK}, printed, has_failed)
            return
        path = Path(step.file).absolute()
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            file.write(step.text)
        edit = {"file_path": str(path), "old_string": "", "new_string": step.text}
        self.record.add_call("Edit", edit, f"{step.file} was changed.")
        self.hook("PostToolUse", tool_name="Edit", tool_input=edit, cwd=str(Path.cwd()))
        if step.commit:
            commit(Path.cwd(), step.commit, step.file)


def main() -> None:
    parser = argparse.ArgumentParser(description="A stand-in for a coding agent, with no model.")
    parser.add_argument("--topic", default="the shop")
    parser.add_argument("--interrupt", action="store_true", help="show a dialog at the first paste")
    parser.add_argument("--folder", type=Path, help="play a part, and keep a transcript there")
    parser.add_argument("--name", default="stand-in", help="of the agent that plays it")
    parser.add_argument("--mishap", choices=("limit", "crash"), help="of that part's first turn")
    options = parser.parse_args()
    if options.folder:
        Performer(options).run()
    else:
        StandIn(options.topic, options.interrupt).run()
