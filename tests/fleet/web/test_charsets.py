import pytest

from handoffs.models import Snapshot
from tests.support.documents import snapshot


def post(client, path, parameter):
    """The test client would encode the body by the charset, were it given as `content_type`."""
    body = snapshot(big_picture="The café rounds to whole cents.").encode()
    return client.generic("POST", path, body, CONTENT_TYPE=f"text/markdown; {parameter}")


@pytest.mark.parametrize(
    "parameter",
    [
        "charset=hex",
        "charset=rot13",
        "CHARSET=UTF-16",
        "charset=iso-8859-1",
        "charset=no-such-thing",
        "charset*=hex''%41",
    ],
)
@pytest.mark.parametrize(
    "path", ["/api/v1/snapshots", "/api/v1/snapshots?agent=agent-1", "/sign-in/?next=/"]
)
def test_a_charset_other_than_utf_8_is_refused_on_any_route(agent, path, parameter):
    response = post(agent, path, parameter)

    assert (response.status_code, response.json()["code"]) == (415, "unsupported-charset")
    assert not Snapshot.objects.exists()


@pytest.mark.parametrize(
    "parameter", ["charset=utf-8", 'Charset="UTF-8"', "charset=utf8", "charset=us-ascii", "v=1"]
)
def test_utf_8_is_accepted_however_it_is_spelled(agent, parameter):
    response = post(agent, "/api/v1/snapshots?agent=agent-1", parameter)

    assert response.json()["big_picture"] == "The café rounds to whole cents."
