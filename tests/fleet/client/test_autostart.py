"""The service runs with no terminal, and agents outlast it."""

import os
import plistlib
import signal

import psutil

from fleet.client import managers
from fleet.home import fleet_program
from fleet.install import service_files
from tests.support import until
from tests.support.laptop import Laptop, terminal
from tests.support.receivers import web_receiver
from tests.support.strays import Stray, stand_in_launch, usual_socket

ODD = """o'n "e" 100%h $HOME \\n é"""


def test_systemd_runs_the_unit_and_a_launched_agent_outlasts_every_stop():
    with Laptop(FLEET_RETENTION_DAYS=7, ANTHROPIC_API_KEY="xylophone") as laptop:
        laptop.with_systemd()
        laptop.env["PATH"] += f":/opt/{ODD}:relative"
        printed = laptop.fleet("service", "install", "--print")
        assert not any(laptop.user_home.iterdir())

        said = laptop.fleet("service", "install")
        [unit] = laptop.user_home.glob(".config/systemd/user/*.service")
        assert unit.read_text() == printed and "xylophone" not in printed
        assert "FLEET_RETENTION_DAYS" in said and f"running, at {laptop.url}" in said
        status = laptop.fleet("service", "status", "--json")
        assert (status["running"], status["installed"]) == (True, True)
        main = psutil.Process(int((laptop.folder / "main.pid").read_text()))
        assert main.environ()["PATH"].endswith(f":/opt/{ODD}")

        laptop.api.post("/launches", stand_in_launch(laptop, "builder"))
        [identity] = (laptop.home / "identities").iterdir()
        agent = psutil.Process(int(identity.name.partition("-")[0]))
        laptop.fleet("service", "restart")
        laptop.fleet("send", "builder", "Go on.", "--wait")
        assert "Stopped the service" in laptop.fleet("service", "uninstall")
        assert agent.status() != psutil.STATUS_ZOMBIE
        assert not (laptop.user_home / ".config").exists()
        assert "does not answer" in laptop.fleet("service", "status", code=1)
        assert "sign-in" not in laptop.log()


def test_the_launch_agent_has_this_shells_path_and_leaves_tmux_running(fleet, monkeypatch):
    monkeypatch.setenv("PATH", f"/opt/homebrew/bin:.:/opt/<{ODD}>&:/opt/homebrew/bin")
    monkeypatch.setattr(managers, "native", managers.Launchd)
    job = plistlib.loads(fleet("service", "install", "--print").encode())
    assert job["ProgramArguments"] == [fleet_program(), "up", "--no-link"]
    assert job["EnvironmentVariables"]["PATH"] == f"/opt/homebrew/bin:/opt/<{ODD}>&"
    assert job["AbandonProcessGroup"] and job["RunAtLoad"] and job["KeepAlive"]


def test_another_home_gets_a_service_of_its_own(fleet, monkeypatch):
    other = service_files.name()
    monkeypatch.delenv("FLEET_HOME")
    assert service_files.name() == "fleet-handoffs" != other


def test_adopting_offers_the_service_alerts_and_tmux_once():
    with Laptop() as laptop, web_receiver() as phone:
        stray = Stray(laptop, socket=usual_socket(laptop, "default"))
        with terminal([laptop.program, "adopt", "--all"], laptop.env) as person:
            person.answer("Start the service in the background? [Y/n]", "")
            person.shows("After a reboot, run: fleet service restart")
            person.answer("or Enter for none:", "nonsense")
            person.shows("it was not added")
            person.answer("or Enter for none:", phone.url)
            person.answer("status line who needs you?", "y")
            assert person.exit_code() == 0
            assert "No alert reaches you" not in person.text()
        assert "This is a test" in phone.received[0]["message"]
        assert "@fleet-segment" in stray.tmux("show", "-gv", "status-right")
        [agent] = laptop.api.get("/agents")["items"]  # though its terminal has closed
        assert agent["pane"] == stray.pane

        with terminal([laptop.program, "adopt", "--all"], laptop.env) as person:
            assert person.exit_code() == 0
            assert "?" not in person.text()


def test_with_no_terminal_adopting_starts_nothing_unasked():
    with Laptop() as laptop:
        assert "no-server" in laptop.fleet("adopt", "--all", stdin="", code=1)
        assert not (laptop.home / "service.log").exists()


def test_a_service_that_cannot_start_is_not_called_running():
    with Laptop() as laptop:
        (laptop.home / "fleet.sqlite3").write_text("This is no database." * 100)
        assert "did not come up" in laptop.fleet("service", "install", code=1)
        assert "database-failed" in laptop.log()


def test_under_nohup_it_outlasts_a_hang_up_and_no_command_of_the_services_ends_it():
    with Laptop() as laptop:
        up = laptop.start("up", program=["nohup", laptop.program])
        until(lambda: "Sign in" in laptop.log(), 90, laptop.log)
        os.killpg(up.pid, signal.SIGHUP)
        assert "started in another way" in laptop.fleet("service", "install")
        assert "already-running" in laptop.fleet("service", "restart", code=1)
        assert "already-running" in laptop.fleet("uninstall", "--all", code=1)
        assert up.poll() is None and laptop.healthy()
