"""`fleet ask`, `fleet wait`, `--wait` and the MCP server, against the running service."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.support import SAMPLES, until
from tests.support.panes import Agent, Fake
from tests.support.service import Service


@asynccontextmanager
async def session_with(service, **env):
    """As a runtime starts the server that was registered: with none of our variables."""
    arguments = ["mcp", "--agents-of", str(service.home)]
    env = {"HOME": service.env["HOME"], **env}
    server = StdioServerParameters(command=service.program, args=arguments, env=env)
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        yield session


def call_tool(service, name, arguments, **env):
    async def call():
        async with session_with(service, **env) as session:
            return await session.call_tool(name, arguments)

    return asyncio.run(call())


def let_finish(agent):
    agent.log.with_suffix(".go").touch()


def test_the_commands_wait_and_say_how_the_wait_ended(service):
    worker = Fake(service, hooks=True)

    asked = service.fleet("ask", worker.name, "spin", "--timeout", "0.2", "--json", code=5)
    assert (asked["answer"], asked["reason"]) == (None, "timeout")
    assert "working" in service.fleet("wait", worker.name, "--timeout", "0", code=5)
    let_finish(worker)
    assert "idle" in service.fleet("wait", worker.name)
    assert service.fleet("asks", "show", asked["id"]) == "Carried on with the shop.\n"
    assert service.fleet("handoff", "request", worker.name, "--wait", "--json")["state"] == "done"

    worker.idle()
    worker.paste("a person's draft")
    worker.shows("draft")
    said = service.fleet("ask", worker.name, "-", stdin="Ready?", code=3)
    assert "draft" in said
    assert "fleet asks show" in said


def test_waiting_for_two_sends_leaves_a_lead_its_rate_limit():
    with Service(up=False, FLEET_REQUESTS_PER_MINUTE=20) as service:
        lead = Agent(service, "manual")
        worker = Fake(service, coordinator=lead.name)
        service.api.post(f"/agents/{lead.name}/lead")
        worker.say("spin")

        def wait_in_vain(text):
            words = ("send", worker.name, text, "--wait", "--timeout", "3")
            service.fleet(*words, code=5, FLEET_TOKEN=lead.token)

        with ThreadPoolExecutor() as pool:
            list(pool.map(wait_in_vain, ["One.", "Two."]))

        assert lead.api.get("/whoami")["name"] == lead.name


def test_the_registered_server_is_never_a_person(service):
    for env in ({}, {"FLEET_TOKEN": service.token}):
        refusal = call_tool(service, "list_agents", {}, **env)

        assert refusal.is_error
        assert "not-an-agent" in refusal.content[0].text


def test_only_a_lead_is_offered_a_leads_tools(service):
    agent = Agent(service, "manual")

    async def offered():
        async with session_with(service, FLEET_TOKEN=agent.token) as session:
            return {tool.name for tool in (await session.list_tools()).tools}

    for_all = asyncio.run(offered())
    service.api.post(f"/agents/{agent.name}/lead")
    added = asyncio.run(offered()) - for_all

    assert {"recall", "finish_task", "transfer"} <= for_all
    assert {"ask", "send", "list_agents", "add_task", "read_transcript"} <= added


def test_who_knows_answers_for_hundreds_of_paths(service, repo):
    shutil.copytree(SAMPLES / "workpad", repo / ".workpad")
    agent = Fake(service, worktree=repo)
    paths = [f"src/holds/a rather deep folder/運賃/{number}.py" for number in range(210)]

    found = call_tool(service, "who_knows", {"paths": paths}, FLEET_TOKEN=agent.token)

    assert [each["path"] for each in found.structured_content["items"]] == paths


def test_an_answer_is_still_owed_if_the_runtime_gave_the_tool_up(service):
    lead = Agent(service, "manual")
    worker = Fake(service, hooks=True, coordinator=lead.name)
    service.api.post(f"/agents/{lead.name}/lead")
    worker.say("spin")

    async def give_up_and_then_read():
        async with session_with(service, FLEET_TOKEN=lead.token) as session:
            arguments = {"agent": worker.name, "text": "Count."}
            asking = asyncio.create_task(session.call_tool("ask", arguments))
            [ask] = await asyncio.to_thread(until, lambda: lead.api.get("/asks")["items"])
            asking.cancel()
            await asyncio.wait([asking])
            let_finish(worker)
            await session.call_tool("wait", {"agents": [worker.name]})
            assert lead.api.get(f"/asks/{ask['id']}")["wants_receipt"]

            read = await session.call_tool("read_answer", {"id": ask["id"]})
            assert read.structured_content["answer"] == "Carried on with the shop."
            assert not lead.api.get(f"/asks/{ask['id']}")["wants_receipt"]

    asyncio.run(give_up_and_then_read())
