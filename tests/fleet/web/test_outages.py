"""Pages while the database fails."""

import pytest
from django.db import InterfaceError, OperationalError, connection

from handoffs.models import Note


def failing_with(error):
    def refuse(*_):
        raise error

    return connection.execute_wrapper(refuse)


@pytest.mark.parametrize("kind", [OperationalError, InterfaceError])
@pytest.mark.parametrize("path", ["/", "/log/", "/pulse/", "/sign-in/a-secret/"])
def test_a_page_says_that_the_database_is_down_and_logs_it(operator, caplog, path, kind):
    with failing_with(kind("the server closed the connection")):
        response = operator.get(path)
    assert response.status_code == 503
    assert "The database is unreachable" in response.text
    assert "default-src 'none'" in response["Content-Security-Policy"]
    assert "the server closed the connection" in caplog.text


def test_an_unknown_address_is_not_found_with_or_without_a_database(operator):
    operator.read("/no-such-route", 404)
    with failing_with(OperationalError("down")):
        assert operator.get("/no-such-page/").status_code == 404


@pytest.mark.django_db(transaction=True)
def test_a_form_says_that_the_disk_is_full_and_works_once_there_is_room(operator, agent, caplog):
    path = agent.holder.session.get_absolute_url()
    note = {"text": "台" * 4000}
    with connection.cursor() as cursor:
        [room] = cursor.execute("PRAGMA max_page_count").fetchone()
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA max_page_count = 1")  # SQLite takes this as "no more than now"
        try:
            response = operator.post(path, note)
        finally:
            cursor.execute(f"PRAGMA max_page_count = {room}")
    assert response.status_code == 503
    assert "disk is full" in caplog.text
    assert operator.post(path, note).status_code == 302
    assert Note.objects.count() == 1
