"""Rows and callers for tests that run in this process, with no worker."""

from django.test import Client

from fleet import access, agents, clock
from fleet.client.http import Api
from fleet.errors import Problem
from fleet.models import Agent, Socket, User


def agent(name="", runtime="manual", **fields):
    made = Agent.objects.create(
        name=name or f"agent-{Agent.objects.count()}", runtime=runtime, **fields
    )
    made.open_session("start")
    return made


def bound_agent(name="", runtime="claude", **fields):
    socket, _ = Socket.objects.update_or_create(
        host="", path="/s", defaults={"seen_at": clock.now()}
    )
    made = agent(name, runtime, socket=socket, **fields)
    process = {"server_pid": 1, "server_started": 1, "pid": made.pk, "pid_started": 1, "pane": "%0"}
    made.change(
        binding=made.bindings.create(socket=socket, runtime=runtime, state="ready", **process)
    )
    return agents.find(made.name)


class Caller(Client):
    """Calls the API with a token; a user is also signed in for pages."""

    def __init__(self, holder):
        super().__init__(headers={"Authorization": f"Bearer {access.mint(holder)[1]}"})
        self.holder = holder
        if isinstance(holder, User):
            self.force_login(holder)

    def read(self, path, status=200, **query):
        response = self.get(f"/api/v1{path}", query)
        assert response.status_code == status, response.content
        return response.json() if "json" in response["Content-Type"] else response.content

    def call(self, path, body=None, status=(200, 201, 202), **headers):
        kind = "text/markdown" if isinstance(body, str | bytes) else "application/json"
        response = self.post(f"/api/v1{path}", {} if body is None else body, kind, headers=headers)
        assert response.status_code in (status if isinstance(status, tuple) else [status]), (
            response.content
        )
        return response.json()

    def event(self, event, **fields):
        return self.call("/events", {"event": event, **fields})

    def page(self, path, /, **query):
        response = self.get(path, query)
        assert response.status_code == 200, response.content
        return response.content.decode()


class ApiInPlace(Api):
    """The command's client, whose requests go to the views of this process."""

    def __init__(self, caller):
        super().__init__("http://testserver", "the caller has it")
        self.caller = caller

    def exchange(self, method, target, body, headers):
        answer = self.caller.generic(method, target, body or b"", headers["Content-Type"])
        if answer.status_code >= 400:
            raise Problem.from_json(answer.json())
        return answer.content


def person(role, name=""):
    return Caller(User.objects.create(name=name or role, role=role))
