"""What someone sees who types `fleet`, asks for help, or mistypes."""

from fleet.client import overview, parser
from tests.support.panes import Fake


def test_the_help_fits_a_terminal_and_its_groups_have_every_command_once(service):
    lines = service.fleet("--help").splitlines()
    assert len(lines) <= 23
    assert max(map(len, lines)) <= 80

    parser.build()
    grouped = [word for group in overview.GROUPS.values() for word in group.commands.split()]
    listed = [*overview.EVERY_DAY, *grouped, "help"]
    assert len(listed) == len(set(listed))
    assert {command.words[0] for command in parser.COMMANDS.values()} <= set(listed)
    assert "transfers fetch" in service.fleet("help", "agents")


def test_a_mistyped_command_is_answered_with_the_nearest(service):
    assert "Did you mean `fleet status`?" in service.fleet("stauts", code=2)


def test_the_bare_command_and_the_doctor_give_the_same_advice(service):
    agent = Fake(service, hooks=True)
    agent.allow_restart()
    agent.kill()
    agent.needs("crashed")

    for said in (service.fleet(), service.fleet("doctor", code=1)):
        assert f"Bring it back with `fleet revive {agent.name}`." in said
        assert "fleet recovery auto" in said
        assert "They go nowhere" in said
