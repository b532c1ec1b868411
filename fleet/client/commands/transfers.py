from fleet.client.calling import call, report, words_for
from fleet.client.commands import timeout_arg
from fleet.client.commands.handoffs import WAIT, history_line, report_workflow
from fleet.client.http import Json
from fleet.client.output import Options
from fleet.client.parser import command, prints
from fleet.errors import Problem


@command("transfer", WAIT, timeout_arg(900))
@command("spool send", WAIT, timeout_arg(900))
def transfer(options: Options) -> int:
    found = call(options)
    if found.get("instructions"):  # it is the caller that has to act next, so it does not wait
        report(options, found, f"{words_for(options, found)}\n\n{found['instructions']}")
        return 0
    return report_workflow(options, "transfer", found)


@command("transfers show")
def transfers_show(options: Options) -> None:
    found = call(options)
    lines = [words_for(options, found), "history:", *map(history_line, found["moves"])]
    report(options, found, "\n".join(lines))


@prints("transfers briefing")
def briefing(found: Json) -> str:
    if not found["briefing"]:
        detail = f"Transfer {found['id']} is {found['state']}, and has handed nothing over."
        raise Problem("not-found", detail, 404)
    return str(found["briefing"])
