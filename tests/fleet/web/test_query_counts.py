"""The busiest doors ask the database no more than they did. Savepoints are not counted."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support import rows
from tests.support.documents import snapshot

pytestmark = pytest.mark.both_stacks(nightly=True)


def queries_of_a_second(caller, path, body):
    caller.call(path, body)
    with CaptureQueriesContext(connection) as captured:
        caller.call(path, body, **{"Idempotency-Key": "second"})
    return [query["sql"] for query in captured if "SAVEPOINT" not in query["sql"]]


def test_accepting_a_send(operator):
    send = {"agent": rows.bound_agent("bound").name, "text": "Go on."}
    assert len(queries_of_a_second(operator, "/sends", send)) <= 9


def test_archiving_a_snapshot(agent):
    assert len(queries_of_a_second(agent, "/snapshots", snapshot())) <= 8
