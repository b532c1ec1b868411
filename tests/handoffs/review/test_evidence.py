import pytest

from fleet import clock
from fleet.models import AuditEntry
from fleet.terminal.transcripts.entries import Ending
from handoffs import tasks
from handoffs.models import TranscriptPause
from handoffs.review import attribution, evidence, shell
from handoffs.transcripts import erasing
from tests.support.transcripts import SAMPLES, ClaudeFile, agent_here, follow, lay_out

pytestmark = pytest.mark.django_db(transaction=True)
CART = "/home/user/shop/cart.py"


class Work:
    def __init__(self, folder, name="", task=None):
        self.agent = agent_here(name)
        self.file = ClaudeFile(folder / f"{self.agent.name}.jsonl")
        self.task = task or tasks.begin(self.agent, "Fix the cart")
        self.task.change(check_command="make test")

    def edit(self, new="total = 2", path=CART, **fields):
        self.file.tool("Edit", {"file_path": path, "old_string": "x", "new_string": new}, **fields)

    def run(self, command, **fields):
        self.file.tool("Bash", {"command": command}, **fields)

    def evidence(self):
        follow(self.agent, self.file.path)
        return evidence.of(self.task)


@pytest.fixture
def work(tmp_path):
    return Work(tmp_path)


def proves(command, check="make test"):
    steps = shell.steps_of(command)
    place = shell.place_of_check(shell.steps_of(check), steps)
    return bool(place) and shell.proof_for(place, steps) != shell.Proof.NOTHING


def test_only_a_command_that_ends_with_the_checks_status_proves_it():
    shown = ["cd x && make test", "make test 2>&1", "CI=1 timeout 60 make test > a.log\n"]
    hidden = [
        *("make test || true", "make test | tail", "echo make test", "make test &"),
        *("make test; echo $?", "true || make test", "make test -n", "# make test"),
        *("echo 'a; make test'", "cat <<EOF\nmake test\nEOF", "if x; then\nmake test\nfi"),
    ]
    assert [command for command in shown + hidden if proves(command)] == shown
    assert proves("cd x && ruff . && pytest", "ruff . && pytest")
    assert not proves("ruff . ; pytest", "ruff . && pytest")


def test_edits_by_a_shell_command_are_seen():
    edits = ["sed -i s/a/b/ a.py", "echo a > a.py", "ruff check --fix", "git stash", "rm a.py"]
    others = ["sed -n 1p a.py", "ls > /dev/null", "git commit -m 'a > b'", "echo a > .fleet/a"]
    edits.append("perl -pi -e s/a/b/ a.pl")
    others.append("perl -Ilib t/a.t")
    assert [each for each in edits + others if shell.edits(shell.steps_of(each), "")] == edits


def test_a_check_passes_only_after_the_last_edit(work):
    assert work.evidence().check.result == "not-run"
    work.run("make test", failed=True)
    assert work.evidence().check.result == "failed"
    work.run("make test")
    work.edit()
    assert work.evidence().reasons == ["The check passed, but edits followed."]
    work.run("make test")
    work.edit(path="/home/user/shop/.fleet/task.md")
    work.edit(failed=True)
    assert work.evidence().reasons == []


@pytest.mark.parametrize(("last", "result"), [("cart.py", "stale"), ("adepts/c.md", "passed")])
def test_a_patch_is_an_edit_wherever_in_it_the_code_comes(work, last, result):
    work.run("make test")
    work.edit()
    work.evidence()
    paths = ("adepts/a.md", "adepts/b.md", "run.log", last)
    edits = [{"path": path, "new": "x"} for path in paths]
    work.agent.entries.filter(tool="Edit").update(edits=edits)
    assert evidence.of(work.task).check.result == result


def test_a_background_run_proves_nothing_even_after_retention(work):
    work.run("make test", toolUseResult={"backgroundTaskId": "b1"})
    assert work.evidence().check.result == "unknown"
    erasing.expire_results(clock.after(60))
    assert work.evidence().check.result == "unknown"


def test_nothing_is_known_once_transcripts_are_off(work):
    work.run("make test")
    assert work.evidence().check.result == "passed"
    TranscriptPause.objects.create()
    assert evidence.of(work.task).check.result == "unknown"


def test_denials_are_named_and_are_no_runs(work):
    work.run("make test", failed=True)
    AuditEntry.objects.create(what="gate denied", subject=work.agent.name, quote="make test")
    work.file.refusal("git push", "Not yet")
    assert work.evidence().reasons == [
        "The check did not run.",
        "A gate denied `make test`.",
        "A person denied `git push`.",
    ]


def test_without_a_check_the_last_tests_count(work):
    work.task.change(check_command="")
    assert work.evidence().check is None
    work.run("pytest -q tests", failed=True)
    assert work.evidence().check[:2] == ("pytest -q tests", "failed")


def test_a_task_has_the_entries_of_each_holder_and_none_of_other_work(work, tmp_path):
    work.edit("total = price * count")
    taker = Work(tmp_path, "taker")
    tasks.make_current(work.task, taker.agent)
    work.edit("what the giver did afterwards")
    taker.run("make test")
    tasks.make_current(taker.task, taker.agent)
    taker.edit("other work")
    taker.evidence()
    assert work.evidence().check.result == "passed"
    assert evidence.cost_of(work.task).replies == 2
    authors = attribution.Authors(work.task)
    first = work.agent.entries.first()
    assert authors.entry_of("cart.py", ["}", "  total = price*count"]) == first.pk
    assert authors.entry_of("cart.py", ["other work"]) is None
    assert authors.entry_of("art.py", ["total = price * count"]) is None


@pytest.mark.parametrize("runtime", ["claude", "codex", "gemini"])
def test_a_recorded_run_passes(runtime, tmp_path):
    agent = agent_here(runtime=runtime)
    task = tasks.begin(agent, "", clock.after(-(10**9)))
    task.change(check_command="echo 42")
    follow(agent, lay_out(runtime, tmp_path))
    assert evidence.of(task).check.result == "passed"


@pytest.mark.parametrize("runtime", ["claude", "codex", "copilot"])
def test_a_recorded_refusal_is_a_denial(runtime):
    entries = follow(agent_here(runtime=runtime), SAMPLES / f"remarks/{runtime}.jsonl")
    assert Ending.DENIED in {entry.ending for entry in entries}
