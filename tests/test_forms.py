"""What holds for every form: it acts once, keeps what was typed, and knows its own actions."""

import re
import shutil
from typing import NamedTuple

import pytest
from django.apps import apps
from django.db import connection
from django.utils.module_loading import import_string

from adepts.models import Workpad
from fleet import agents, clock, dispatch, sends
from fleet.models import IdempotentReply, Send, Worker
from fleet.recovery import reviving
from fleet.service.jobs import KINDS
from fleet.web.base_form import ActionForm
from fleet.web.submissions import REPEAT
from handoffs import tasks
from handoffs.board.episodes import review
from handoffs.memory import directives, proposals, todo_list
from handoffs.models import Draft, Entry, Handoff, Snapshot
from handoffs.tasks import recording
from tests.support import LAB, ROOT, SAMPLES, rows
from tests.support.conversations import Conversation
from tests.support.documents import snapshot
from tests.support.forms import HTMX, form_in, forms_in

TEMPLATES = sorted((ROOT / "templates").rglob("*.html"))
PERMISSION_DIALOG = LAB / "screens/claude/dialog-permission-bash-w80.ansi"
QUESTION_DIALOG = LAB / "screens/claude/dialog-question-w80.ansi"
PASSWORD = "quiet control room"
ON_A_LINE = {"name": "prices.py", "line": "1", "text": "Round."}


class Case(NamedTuple):
    form: str
    page: str
    button: str
    typed: dict = {}
    mistake: dict | None = None  # typed over the rest, it is refused


CASES = [
    Case("AddUser", "/access/", "Add user", {"name": "ci"}, {"name": "no <name>"}),
    Case("AddToken", "/access/", "Make a token", {"holder": "agent writer"}),
    Case("ChangeUser", "/access/", "Make operator"),
    Case("ChangeUser", "/access/", "Disable"),
    Case("ChangeUser", "/access/", "Sign-in link"),
    Case("ChangeToken", "/access/", "Rotate"),
    Case("ChangeToken", "/access/", "Revoke"),
    Case("SetPassword", "/account/", "Set password", {f"new_password{n}": PASSWORD for n in "12"}),
    Case("SendText", "/agents/busy/", "Send", {"text": "Go on."}, {"text": "/clear\n<all>"}),
    Case("SetLead", "/agents/busy/controls/", "Make it a lead"),
    Case(
        "SetCoordinator",
        "/agents/busy/controls/",
        "Set coordinator",
        {"coordinator": "writer"},
        {"coordinator": "no <name>"},
    ),
    Case(
        "RecoveryForm",
        "/agents/busy/controls/",
        "Set recovery",
        {"mode": "auto"},
        {"fallback_minutes": "-1"},
    ),
    Case("RecoveryForm", "/handoffs/controls/", "Set recovery", {"mode": "auto"}),
    Case("ReviveForm", "/console/", "Revive"),
    Case("MoveAgent", "/console/", "Move", {"folder": "/srv/shop"}, {"folder": "no <path>"}),
    Case("ReviveAllForm", "/console/", "Revive all"),
    Case("DismissForm", "/console/", "Dismiss"),
    Case("SettleSend", "/console/", "Cancel"),
    Case("PickOption", "/agents/busy/", "No"),
    Case("TypeAnswer", "/agents/asker/", "Answer", {"text": "DuckDB."}, {"text": "/clear <all>"}),
    Case("AnswerDialog", "/agents/busy/", "Escape"),
    Case("RequestHandoff", "/agents/writer/actions/", "Request handoff"),
    Case("RestartForHooks", "/console/", "Restart it"),
    Case("Wake", "/agents/sleeper/actions/", "Wake"),
    Case("SettleHandoff", "/handoffs/{handoff}/", "Cancel handoff"),
    Case(
        "BeginTransfer",
        "/agents/writer/actions/",
        "Transfer",
        {"taker": "busy"},
        {"taker": "busy", "note": "x" * 4001},
    ),
    Case(
        "SendSpool",
        "/spools/",
        "Send spool",
        {"taker": "busy"},
        {"taker": "busy", "note": "x" * 4001},
    ),
    Case(
        "AddTask",
        "/queue/",
        "Add the task",
        {"text": "Round.", "whom": "busy"},
        {"text": "\x1b<b>"},
    ),
    Case("MoveTask", "/queue/", "Drop"),
    Case("MoveTask", "/queue/", "Down"),
    Case("AnswerTask", "/queue/", "Answer", {"text": "In cents."}, {"text": "/clear\n<all>"}),
    Case("AddComment", "/tasks/{finished}/", "Save the comment", ON_A_LINE, {"text": "\x1b<b>"}),
    Case("DeleteComment", "/tasks/{finished}/", "Delete"),
    Case("SendBack", "/tasks/{finished}/", "Send back to coder", {}, {"text": "\x1b<b>"}),
    Case("AcceptTask", "/tasks/{finished}/", "Accept"),
    Case("SettleTransfer", "/transfers/{transfer}/", "Cancel transfer"),
    Case("SetAutopilot", "/handoffs/controls/", "Set", {"threshold": "60"}, {"threshold": "101"}),
    Case("SetAutopilot", "/agents/busy/controls/", "Set", {"mode": "handoff"}),
    Case("AddDirective", "/agents/writer/controls/", "Add", {"text": "Ask."}, {"text": "x" * 4001}),
    Case("RetireDirective", "/agents/writer/controls/", "Retire"),
    Case("AddSharedDirective", "/directives/", "Add", {"text": "Ask."}, {"text": "x" * 4001}),
    Case(
        "AddGate",
        "/agents/writer/controls/",
        "Add gate",
        {"pattern": "rm -rf"},
        {"pattern": "(rm", "regex": "on"},
    ),
    Case("UnlockGate", "/agents/writer/controls/", "Unlock once"),
    Case("RemoveGate", "/agents/writer/controls/", "Remove"),
    Case("MakeDirective", "/tasks/{task}/", "Make a directive"),
    Case("AddTodo", "/agents/writer/controls/", "Add", {"text": "Ship."}, {"text": "x" * 4001}),
    Case("FinishTodo", "/agents/writer/controls/", "Done"),
    Case("CloseProposal", "/questions/", "Dealt with"),
    Case("AnswerQuestion", "/questions/", "Answer", {"text": "Yes."}, {"text": "x" * 4001}),
    Case("DismissQuestion", "/questions/", "Dismiss"),
    Case("ReopenQuestion", "/questions/", "Reopen"),
    Case("MarkReviewed", "/sessions/{session}/", "Mark as reviewed"),
    Case("AddNote", "/sessions/{session}/", "Add note", {"text": "Good."}, {"text": "x" * 4001}),
    Case("ResolveFinding", "/snapshots/{snapshot}/", "Drop", {"reason": "Old."}, {"reason": " "}),
    Case("PurgeSnapshot", "/snapshots/{snapshot}/", "Purge", {"reason": "Key."}, {"reason": " "}),
    Case("PurgeEntry", "/entries/{entry}/purge/", "Purge", {"reason": "Key."}, {"reason": " "}),
    Case("StartDraftFromSnapshot", "/snapshots/{snapshot}/", "Start a draft from this"),
    Case("StartDraft", "/drafts/", "Extended, §1 to §16"),
    Case("WriteDraft", "/drafts/{draft}/", "Archive", {"1": "It rounds."}, {"9": ""}),
    Case("DiscardDraft", "/drafts/{draft}/", "Discard this draft"),
    Case("RegenerateTemplate", "/workpads/{workpad}/", "Regenerate the template"),
    Case(
        "FoundDomain",
        "/workpads/{workpad}/",
        "Found",
        {"slug": "tax", "summary": "Rates.", "covers": "src/tax/ tests/tax/"},
        {"slug": "Tax Rates"},
    ),
    Case(
        "AddJournalEntry",
        "/workpads/{workpad}/domains/catalog-clean/",
        "Add",
        {"topic": "Shelves", "text": "They moved."},
        {"topic": " "},
    ),
    Case(
        "ReplaceHandoff",
        "/workpads/{workpad}/domains/catalog-clean/",
        "Replace",
        {"text": "All new."},
        {"text": " "},
    ),
    Case("MigrateDomain", "/workpads/{workpad}/domains/fines-legacy/migration/", "Migrate"),
    Case(
        "VerifyDomain",
        "/workpads/{workpad}/domains/catalog-clean/",
        "Mark as verified",
        {"checked": "on"},
        {"commit": "0123abc"},
    ),
    Case("BringUpToDate", "/workpads/{workpad}/domains/catalog-clean/", "Bring up to date"),
    Case("FoundSuggested", "/workpads/{workpad}/", "Found"),
    Case(
        "JournalFromSession",
        "/sessions/{session}/",
        "Add the latest words",
        {"domain": "catalog-clean"},
    ),
    Case("JournalFromTask", "/tasks/{finished}/", "Add its summary", {"domain": "catalog-clean"}),
    Case("RemoveWorkpad", "/workpads/{workpad}/", "Remove from the list"),
]


def each_of(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: f"{case.form}: {case.button}")


@pytest.fixture
def host(db, monkeypatch, tmp_path, repo):
    """A worker in this process. It does a workpad's jobs, and agrees to any other."""

    def result_of(job, wait):
        assert len(connection.atomic_blocks) == outside, "a form waits inside a transaction"
        if job.kind == "workpad":
            return KINDS[job.kind].function(**job.arguments)
        if job.kind == "find revivable":
            return ["crasher"]
        if job.kind == "revive":
            revived = agents.everyone().get(pk=job.arguments["agent_id"])
            reviving.finish(revived, None, reviving.outcome_of(revived, None), job.arguments["by"])
        return None

    outside = len(connection.atomic_blocks)
    monkeypatch.setattr(dispatch, "result_of", result_of)
    Worker.objects.create(host="", pid=1, pid_started=1, seen_at=clock.after(3600))
    shutil.copytree(SAMPLES / "workpad", tmp_path / "workpad")
    return Workpad.objects.create(host="", path=tmp_path / "workpad", checkout=repo)


@pytest.fixture
def scene(operator, coordinator, host):
    """Something for each form to act on. Gives the ids that the pages' addresses need."""
    busy = rows.bound_agent("busy")
    busy.binding.change(state="dialog", capture=PERMISSION_DIALOG.read_text())
    sends.enqueue(busy, "Wait.", "operator").move(Send.State.HELD, "dialog")
    rows.bound_agent("asker").binding.change(state="dialog", capture=QUESTION_DIALOG.read_text())
    for name in ("crasher", "faller"):
        down = rows.bound_agent(name, launch_commands={"claude": ["claude"]})
        down.binding.change(state="exited")
        down.episodes.create(kind="crashed", path=down.get_absolute_url())
    rows.bound_agent("homeless", worktree="/srv/old", worktree_lost_at=clock.ago(60))
    adopted = rows.bound_agent("adopted", launch_commands={"claude": ["claude"]})
    adopted.binding.change(unprotected="unloaded", created_at=clock.ago(60))
    review()
    rows.agent("sleeper", asleep=True)
    leaver = rows.Caller(rows.agent("leaver"))
    handoff = leaver.call("/handoffs", {"action": "compact"})

    writer = rows.agent("writer")
    posted = rows.Caller(writer).call("/snapshots", snapshot(s5="- Ship it?"))
    kept = Snapshot.objects.get(pk=posted["id"])
    kept.questions.create(agent=writer, text="Why?", is_open=False, dismissed_by="operator")
    kept.findings.create(kind="conflict", subject="branch", claimed="main", actual="fix")
    directive = directives.add_directive(writer, "Never force.", "hard", "operator")
    directive.gates.create(pattern="--force")
    todo_list.save_todo(writer, "Round.", "pending", "operator")
    proposals.propose(writer, "Use cents.")
    operator.post("/drafts/", {"snapshot": kept.pk})
    operator.call("/snapshots?agent=writer", (SAMPLES / "spool-clean.md").read_text())
    giver, taker = rows.agent("giver"), rows.agent("taker")
    transfer = operator.call("/transfers", {"giver": giver.name, "taker": taker.name})
    recording.from_hook(busy, None, "Round the prices.\nUse whole cents.", clock.now(), None)
    tasks.ask(busy, "In cents?")
    for text in ("Round the refunds.", "Round the invoices."):
        operator.call("/tasks", {"text": text, "agent": "busy"})
    finished = tasks.finish(rows.bound_agent("coder"), "It rounds.")
    finished.file_diffs.create(view="all", name="prices.py", added=0, removed=0)
    finished.comments.create(name="prices.py", line=1, is_removed=False, text="Why?")
    host.change(repository="shop")
    writer.change(repository="shop", worktree=str(host.checkout))
    for agent in (writer, finished.agent):
        host.uses.create(agent=agent, domains={"catalog-clean": {"covers": []}})
    for name in "abc":
        edit = Conversation(writer).add("tool", f"Edit {name}")
        Entry.objects.filter(pk=edit.pk).update(edits=[{"path": f"src/rates/{name}.py"}])
    return {
        "finished": finished.pk,
        "task": busy.tasks.get().pk,
        "transfer": transfer["id"],
        "handoff": handoff["id"],
        "snapshot": kept.pk,
        "session": writer.session_id,
        "entry": Conversation(writer).add("prompt", "The key is under the mat.").pk,
        "draft": Draft.objects.get().pk,
        "workpad": host.pk,
    }


def everything(workpad):
    """Every row and file that a form might change."""
    bookkeeping = ("IdempotentReply", "Reading", "Job", "SearchEntry")
    tables = {
        model.__name__: list(model.objects.order_by("pk").values())
        for app in ("fleet", "handoffs", "adepts")
        for model in apps.get_app_config(app).get_models()
        if model.__name__ not in bookkeeping
    }
    return tables, {path: path.read_bytes() for path in workpad.path.rglob("*.md")}


def drawn(person, case, scene):
    return form_in(person.page(case.page.format(**scene)), case.form)


@each_of(CASES)
def test_a_form_acts_once_and_its_repeat_says_so(operator, scene, host, case):
    form = drawn(operator, case, scene)
    fields = form.filled(case.button, case.typed)
    before = everything(host)
    first = operator.post(form.url, fields, follow=True)
    after = everything(host)
    assert first.status_code == 200
    assert after != before
    assert REPEAT not in first.text

    second = operator.post(form.url, fields, follow=True)
    assert everything(host) == after
    assert REPEAT in second.text
    assert second.redirect_chain == first.redirect_chain


@each_of([case for case in CASES if case.mistake])
def test_a_refused_form_keeps_its_text_and_its_key(operator, scene, case):
    form = drawn(operator, case, scene)
    typed = case.typed | case.mistake
    refusal = operator.post(form.url, form.filled(case.button, typed))
    assert 'role="alert"' in refusal.text.partition('id="messages"')[2]
    redrawn = form_in(refusal.text, case.form).values
    assert redrawn.items() >= typed.items()

    versions = {name: value for name, value in redrawn.items() if name.startswith("seen")}
    mended = operator.post(form.url, form.filled(case.button, case.typed | versions), follow=True)
    assert mended.status_code == 200
    assert REPEAT not in mended.text
    assert IdempotentReply.objects.get().status


@each_of(CASES)
def test_an_unknown_action_is_refused(operator, scene, host, case):
    form = drawn(operator, case, scene)
    fields = form.filled(case.button, case.typed)
    before = everything(host)
    choosers = {*form.buttons[case.button], *fields.keys() & {"action", "tag", "mode", "role"}}
    for name in choosers:
        response = operator.post(form.url, fields | {name: "explode"})
        assert response.status_code in (404, 422)
    assert everything(host) == before


def test_every_form_that_a_template_draws_is_tried_here():
    text = "".join(path.read_text() for path in TEMPLATES)
    kinds = {import_string(path) for path in re.findall(r'{% form "([\w.]+)"', text)}
    assert all(issubclass(kind, ActionForm) for kind in kinds)
    tried = {case.form for case in CASES} | {"SignOut"}  # the next test tries that
    tried |= {"AddDestination", "ChangeDestination"}  # tests/fleet/attention/alerts/test_keeping.py
    tried.add("AdoptAll")  # it needs tmux, so tests/fleet/agents/test_adoption_page.py tries it
    tried.add("FetchBundle")  # it needs git, so tests/handoffs/transfers/test_moving_code.py does
    assert {kind.__name__ for kind in kinds} | {"WriteDraft"} == tried


@pytest.mark.parametrize(
    ("form", "page", "button", "advice"),
    [
        ("SendText", "/agents/busy/", "Send", "anyway, tick “Allow a / or ! command”."),
        ("AnswerTask", "/queue/", "Answer", ""),  # it has no such box
    ],
)
def test_a_refusal_names_the_control_and_no_flag(operator, scene, form, page, button, advice):
    drawn = form_in(operator.page(page), form)
    refusal = operator.post(drawn.url, drawn.filled(button, {"text": "/clear"}), headers=HTMX)
    assert refusal.status_code == 422
    assert advice in refusal.text
    assert "--force" not in refusal.text


def test_signing_out_twice_leads_to_the_sign_in_page_twice(operator):
    form = form_in(operator.page("/account/"), "SignOut")
    for _ in range(2):
        assert operator.post(form.url, form.filled("Sign out", {})).url.startswith("/sign-in/")


def test_signing_in_keeps_the_name_and_leads_to_the_page_that_was_asked_for(operator, client):
    operator.holder.set_password(PASSWORD)
    operator.holder.save()
    address = client.get("/log/").url
    [form] = forms_in(client.post(address, {"username": "operator", "password": "guess"}).text)
    assert form.url == ""  # so the browser posts to the same address, query and all
    assert client.post(address, form.filled("Sign in", {"password": PASSWORD})).url == "/log/"


def test_no_template_posts_but_through_the_one_part():
    for path in TEMPLATES:
        text = path.read_text()
        if path != ROOT / "templates/parts/form.html":
            assert not re.search(r"method\s*=\s*.?post|csrf_token", text, re.IGNORECASE), path
            assert "hx-post" not in text or '{% extends "parts/form.html" %}' in text, path


def test_no_line_of_a_template_passes_120_columns():
    for path in TEMPLATES:
        assert max(map(len, path.read_text().splitlines())) <= 120, path


def test_htmx_gets_the_refused_form_alone(operator, scene):
    response = operator.post("/agents/writer/memory/", {"text": " ", "tag": "hard"}, headers=HTMX)
    assert response.status_code == 422
    assert response.text.strip().startswith("<form")
    assert [form.name for form in forms_in(response.text)] == ["AddDirective"]


def test_a_polled_fragment_gives_each_viewer_a_key_of_their_own(operator, scene):
    viewers = [operator, rows.person("operator", "second")]
    pages = [viewer.get("/console/items/", headers=HTMX).text for viewer in viewers]
    first, second = (form_in(page, "SettleSend").values["form_key"] for page in pages)
    assert first != second


def test_a_failed_handoff_is_dismissed_once_and_stays_failed(operator, scene):
    handoff = Handoff.objects.get(pk=scene["handoff"])
    handoff.change(state=Handoff.State.FAILED)
    path = handoff.get_absolute_url()
    assert f'href="{path}"' in operator.page(handoff.session.get_absolute_url())
    form = form_in(operator.page(path), "SettleHandoff")
    page = operator.post(path, form.filled("Dismiss", {}), headers={"Referer": path}, follow=True)
    assert f"Dismissed handoff {handoff.pk}." in page.text
    assert forms_in(page.text) == []
    assert operator.read(f"/handoffs/{handoff.pk}")["state"] == "failed"


@pytest.mark.parametrize(
    ("path", "query", "error"),
    [
        ("/log/", {"since": "yesterday"}, "Enter a valid date"),
        ("/log/", {"q": "word " * 40}, "Search for at most"),
        ("/workpads/{workpad}/", {"status": "asleep", "q": "loans"}, "Select a valid choice"),
    ],
)
def test_a_filter_that_is_refused_says_why_and_keeps_its_text(operator, scene, path, query, error):
    page = operator.page(path.format(**scene), **query)
    assert error in page
    typed = {name: value for name, value in query.items() if name != "status"}
    assert forms_in(page)[0].values.items() >= typed.items()
