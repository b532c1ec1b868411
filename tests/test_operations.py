import hashlib
import hmac
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest
import yaml
from django.core.management import call_command

from fleet import clock
from fleet.attention.alerts import destinations, notifying
from fleet.models import Alert, AlertChannel, Send
from fleet.service import periodic
from tests.support import ROOT, need, rows, stack, until
from tests.support.documents import snapshot
from tests.support.panes import Agent, Fake, Real
from tests.support.service import Service

SECRET = "hunter2xylophone"
COMPOSE_SECRETS = {
    "POSTGRES_PASSWORD": "a",
    "REDIS_PASSWORD": "b",
    "FLEET_SECRET_KEY": os.urandom(32).hex(),
}
# Routes that start programs or reach sockets and folders, and those that end tokens
UNSAFE_TO_FUZZ = (
    r"/(adoptions|launch|bind|command|wake|anchors|spools|revoke|rotate|retire|users)"
    r"|/workpads$|/agents$"
)


@pytest.fixture(scope="module")
def servers():
    if not stack.postgres_folder():
        pytest.skip(f"PostgreSQL or Redis is missing: {stack.INSTALL}")
    with stack.servers(syncs=False) as (database, broker):
        yield lambda: {"DATABASE_URL": stack.new_database(database.url), "REDIS_URL": broker.url}


def test_up_restarts_a_child_refuses_a_second_start_and_stops_everything():
    with Service() as service:
        assert service.healthy()
        assert "already running" in service.fleet("up", "--port", 0, code=1)
        elsewhere = {"FLEET_HOME": str(service.folder / "other")}
        assert "is in use" in service.fleet("up", "--port", service.port, code=1, **elsewhere)
        supervisor = psutil.Process(service.processes["up"].pid)
        for child in supervisor.children():
            child.kill()
        until(lambda: service.log().count("starting it again") == 2 and service.healthy())
        Fake(service).say("still here")
        family = [each for each in supervisor.children(recursive=True) if "tmux" not in each.name()]
        assert service.stop("up", signal.SIGINT) == 0
        assert psutil.wait_procs(family, 10)[1] == []


@pytest.mark.nightly
def test_a_live_sqlite_backup_moves_to_postgresql_and_back(parts, servers, tmp_path):
    agent = Fake(parts)
    text = snapshot(big_picture="運賃 survives the move.")
    posted = agent.api.post("/snapshots", text.encode())
    agent.say("spin")
    waiting = agent.send("open at the backup")
    parts.fleet("backup", tmp_path / "one.db")
    assert "not empty" in parts.fleet("restore", tmp_path / "one.db", code=1)
    for source, env, target in [("one.db", servers(), "two.db"), ("two.db", {}, "three.db")]:
        moved = Service(up=False, **env)
        moved.fleet("restore", tmp_path / source)
        with moved:
            assert moved.api.raw(f"/snapshots/{posted['id']}/raw") == text.encode()
            assert moved.fleet("whoami", "--json", FLEET_TOKEN=agent.token)["name"] == agent.name
            assert moved.api.get("/snapshots", q="運賃")["items"][-1]["id"] == posted["id"]
            assert moved.api.get(f"/sends/{waiting['id']}")["state"] == "failed"
            assert moved.api.post("/snapshots", b"A new one.")["id"] > posted["id"]
            assert moved.fleet("verify", "--json")["damaged"] == []
            moved.fleet("backup", tmp_path / target)


def test_verify_finds_damage_and_purge_leaves_no_copy_on_disk(parts):
    agent = Fake(parts, hooks=True)
    handoff = agent.begin()
    text = snapshot(handoff["nonce"], big_picture=SECRET, s5=f"- {SECRET}?")
    agent.submit(handoff, text)
    (agent.worktree / f".fleet/restart/{agent.name}.md").write_text(text)
    done = parts.handoff_is(handoff, "done")
    other = parts.api.post("/snapshots", b"Another.")
    parts.fleet("snapshot", "purge", done["snapshot"], "--reason", "It holds a password.")
    assert "purged" in parts.fleet("snapshot", "show", done["snapshot"], code=1)
    assert parts.api.get("/snapshots", agent=agent.name)["items"][0]["state"] == "purged"

    def copies():
        files = filter(Path.is_file, parts.folder.rglob("*"))
        return [
            file for file in files if file != agent.log and SECRET.encode() in file.read_bytes()
        ]

    until(lambda: not copies(), 20, copies)
    with sqlite3.connect(parts.home / "fleet.sqlite3") as database:
        database.execute("UPDATE handoffs_snapshot SET raw = x'00' WHERE id = ?", [other["id"]])
    assert parts.fleet("verify", "--json", code=1)["damaged"] == [other["id"]]


@pytest.mark.nightly
def test_two_hosts_with_clocks_apart_take_only_their_own_sockets(servers):
    with Service(up=False, **servers()) as service:
        far = service.faulty_worker("clock-ahead")
        service.start("worker-far", program=far, FLEET_HOST="far")
        until(lambda: "ok    worker on far" in service.fleet("doctor"))
        near = Real(service, "claude")
        remote = Fake(service, host="far")
        near.say("hello")
        near.idle()
        handoff = near.begin()
        near.stage_and_end_turn(handoff)
        service.handoff_is(handoff, "done")
        theirs = remote.begin()
        remote.submit(theirs)
        service.handoff_is(theirs, "done")
        service.stop("worker-far")
        waiting = remote.send("for the far host")
        near.say("for the near host")
        assert service.api.get(f"/sends/{waiting['id']}")["state"] == "queued"
        request = urllib.request.Request(
            f"{service.url}/metrics", headers={"Authorization": f"Bearer {service.token}"}
        )
        assert b'fleet_handoffs{state="done"} 2.0' in urllib.request.urlopen(request).read()
        assert "fleet_" not in service.log()


def compose_config(secrets):
    program = need("docker-compose", "micromamba create -p DIR -c conda-forge docker-compose")
    return subprocess.run([program, "config"], cwd=ROOT, env=secrets, capture_output=True)


def compose_services():
    done = compose_config(COMPOSE_SECRETS)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


def succeeds(command, env):
    return subprocess.run(command, env=env, capture_output=True).returncode == 0


@pytest.mark.parametrize("left_out", COMPOSE_SECRETS)
def test_the_compose_file_has_no_default_for_a_secret(left_out):
    given = {name: value for name, value in COMPOSE_SECRETS.items() if name != left_out}
    assert left_out.encode() in compose_config(given).stderr


def test_each_compose_service_has_a_health_check_and_is_published_on_loopback_only():
    for part in compose_services().values():
        assert "healthcheck" in part
        assert all(port["host_ip"] == "127.0.0.1" for port in part.get("ports", []))


class NativeCompose:
    """Does what `docker compose` is told with real programs, and no containers."""

    def __init__(self, servers):
        self.parts = compose_services()
        urls = servers()
        database = urlsplit(urls["DATABASE_URL"])
        with psycopg.connect(database.geturl(), autocommit=True) as connection:
            connection.execute("CREATE DATABASE fleet")
        urls["DATABASE_URL"] = database._replace(path="/fleet").geturl()
        self.service = Service(up=False, **urls)
        self.postgres = {
            "PATH": f"{stack.postgres_folder()}:{os.defpath}",
            "PGHOST": database.hostname,
            "PGPORT": str(database.port),
            "PGPASSWORD": database.password,
        }

    def environment(self, name):
        if name == "postgres":
            return self.postgres
        local_settings = ("DATABASE_URL", "REDIS_URL", "FLEET_URL", "FLEET_HOME")
        here = {setting: self.service.env[setting] for setting in local_settings}
        return self.service.env | self.parts[name]["environment"] | here

    def natively(self, words):
        return [re.sub(r"[\d.]+:8765", f"127.0.0.1:{self.service.port}", word) for word in words]

    def up(self):
        for name in ("web", "worker"):
            env = self.environment(name)
            command = self.natively(self.parts[name]["command"])
            process = subprocess.Popen(command, env=env, start_new_session=True)
            self.service.processes[name] = process
            health_check = self.natively(self.parts[name]["healthcheck"]["test"][1:])
            until(partial(succeeds, health_check, env), 60)

    def follow(self, block, folder):
        """Only the shell's redirections reach `folder`, as with a container."""
        said = ""
        for line in re.findall(r"^docker compose (.*)", block, re.MULTILINE):
            if line == "up -d":
                self.up()
            elif line.startswith("stop "):
                for name in line.split()[1:]:
                    self.service.stop(name, signal.SIGTERM)
            else:
                name, command = re.fullmatch(r"(?:exec|run --rm) -T (\w+) (.*)", line).groups()
                inside = f'inside() {{ cd {self.service.folder} && "$@"; }}; inside {command}'
                env = self.environment(name)
                said = subprocess.check_output(inside, shell=True, env=env, cwd=folder, text=True)
        return said


@pytest.mark.nightly
def test_the_compose_file_and_the_manuals_backup_steps_run_natively(servers, tmp_path):
    blocks = re.findall(
        r"```sh\n(.*?)```", (ROOT / "docs/how-to/back-up.md").read_text(), re.DOTALL
    )
    back_up, restore = [block for block in blocks if " -T " in block]
    compose = NativeCompose(servers)
    service = compose.service

    def names():
        return [agent["name"] for agent in service.fleet("agent", "list", "--json")["items"]]

    try:
        compose.up()
        assert "/sign-in/" in service.fleet("login")
        service.fleet("agent", "add", "early", "--runtime", "manual")
        service.fleet("snapshot", "post", "-", "--agent", "early", stdin=snapshot())
        assert compose.follow(back_up, tmp_path) == "1 checked, 0 damaged.\n"
        service.fleet("agent", "add", "late", "--runtime", "manual")
        assert compose.follow(restore, tmp_path) == "1 checked, 0 damaged.\n"
        assert names() == ["early"]

        with closing(sqlite3.connect(tmp_path / "fleet.backup")) as backup, backup:
            backup.execute("UPDATE handoffs_snapshot SET raw = x'00'")
        assert "1 damaged" in service.fleet("verify", tmp_path / "fleet.backup", code=1)
    finally:
        service.__exit__()


def test_production_settings_pass_the_deploy_check(tmp_path):
    env = {"FLEET_HOME": str(tmp_path), "FLEET_PUBLIC_URL": "https://fleet.example"}
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.stdout.startswith("System check identified no"), done.stderr


def test_the_migrations_match_the_models(db, capsys):
    call_command("makemigrations", "--check", "--dry-run")
    assert "No changes" in capsys.readouterr().out


@pytest.fixture
def receiver(db, settings):
    """Where webhooks go. It fails the first post, and takes the others."""
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append(self)
            self.send_response(500 if len(received) == 1 else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings.FLEET_WEBHOOK_URL = f"http://127.0.0.1:{server.server_port}/"
        settings.FLEET_WEBHOOK_SECRET = "shared"
        yield received
        server.shutdown()


def raise_and_post_an_alert():
    Alert.raise_once("send:1", "Held.", "/sends/1/")
    AlertChannel.objects.update(free_at=clock.ago(1))
    notifying.deliver(*destinations.configured())


def test_a_webhook_is_signed_retried_and_sent_once(receiver):
    for _ in range(4):
        raise_and_post_an_alert()
    [_, taken] = receiver
    assert json.loads(taken.body)["id"] == "send:1"
    signature = hmac.new(b"shared", taken.body, hashlib.sha256).hexdigest()
    assert taken.headers["X-Fleet-Signature"] == f"sha256={signature}"


def test_a_webhook_takes_its_proxy_from_the_environment_alone(receiver, settings, monkeypatch):
    """`getproxies` is what asks macOS, and so what can crash a forked process."""
    monkeypatch.setattr(urllib.request, "getproxies", lambda: pytest.fail("It asked the system."))
    monkeypatch.setattr(urllib.request, "_opener", None)
    monkeypatch.setenv("http_proxy", settings.FLEET_WEBHOOK_URL)
    monkeypatch.setenv("no_proxy", "")
    raise_and_post_an_alert()
    [post] = receiver
    assert post.path == settings.FLEET_WEBHOOK_URL  # only a proxy is sent the whole URL


@pytest.mark.both_stacks
def test_retention_takes_old_captures_and_events_and_never_a_snapshot(operator, monkeypatch):
    agent = rows.bound_agent()
    rows.Caller(agent).call("/snapshots", snapshot())
    for state in ("delivered", "held"):
        posted = operator.call("/sends", {"agent": agent.name, "text": "x"})
        Send.objects.get(pk=posted["id"]).move(state, capture="screen")
    later = clock.now() + timedelta(days=400)
    monkeypatch.setattr(clock, "now", lambda: later)

    periodic.apply_retention()

    delivered, held = Send.objects.order_by("pk")
    assert (delivered.capture, delivered.steps.count()) == ("", 0)
    assert (held.capture, held.steps.count()) == ("screen", 2)
    assert (agent.snapshots.count(), Alert.objects.count()) == (1, 0)


@pytest.mark.both_stacks(nightly=True)
@pytest.mark.nightly
def test_a_web_server_that_has_just_started_takes_a_burst(parts):
    agent = Agent(parts, "stand-in")
    parts.stop("serve")
    parts.start("serve")
    with ThreadPoolExecutor(12) as pool:
        posts = pool.map(lambda _: agent.api.post("/snapshots", snapshot().encode()), range(12))
        assert len({post["id"] for post in posts}) == 12


@pytest.mark.both_stacks
@pytest.mark.nightly
@pytest.mark.parametrize("role", ["agent", "operator"])
def test_schemathesis_finds_no_server_error(role):
    with Service(FLEET_REQUESTS_PER_MINUTE=100_000) as service:
        agent = Fake(service)
        agent.api.post("/snapshots", snapshot(s5="- Why?").encode())
        agent.begin()
        # The stream of changes never ends, so each example would be read until its time limit.
        (service.folder / "schemathesis.toml").write_text("max-stream-events = 1\n")
        token = agent.token if role == "agent" else service.token
        fuzz = ["schemathesis", "run", f"{service.url}/api/v1/openapi.json"]
        fuzz += ["--seed", "7", "-n", "6", "-c", "not_a_server_error", "--phases", "fuzzing"]
        fuzz += ["--exclude-path-regex", UNSAFE_TO_FUZZ, "--exclude-path", "/api/v1/events"]
        fuzz += ["-H", f"Authorization: Bearer {token}"]

        done = subprocess.run(fuzz, cwd=service.folder, capture_output=True, text=True)

        assert done.returncode == 0, done.stdout[-5000:] + service.log()[-3000:]
