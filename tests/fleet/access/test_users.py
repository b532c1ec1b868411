"""A change names a user who exists, and what was ended stays ended."""

import json

import pytest
from django.test import Client

from fleet import access
from fleet.access import own_token
from fleet.models import AuditEntry, User
from tests.support import rows
from tests.support.forms import form_in, forms_in


def users():
    return list(User.objects.order_by("name").values_list("name", "role", "is_active"))


def works(secret):
    response = Client().get("/api/v1/whoami", headers={"Authorization": f"Bearer {secret}"})
    return response.status_code == 200


@pytest.fixture
def carol(db):
    return rows.person("operator", "carol")


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/users/Carol", {"active": False}, 404),
        ("/users/Carol", {"role": "coordinator"}, 404),
        ("/users", {"name": "Carol", "role": "coordinator", "active": False}, 404),
        ("/users", {"name": "Carol", "role": "coordinator"}, 409),
        ("/tokens", {"name": "CAROL", "role": "operator"}, 409),
    ],
)
def test_a_name_in_another_case_changes_nobody_and_is_given_its_spelling(
    operator, carol, path, body, status
):
    before = users()
    assert " carol" in operator.call(path, body, status)["detail"]
    assert users() == before


@pytest.mark.parametrize(
    ("path", "body"),
    [("/users/carol", {}), ("/users", {"name": "carol", "role": "coordinator"})],
)
def test_disabling_leaves_the_role_as_it_is(operator, carol, path, body):
    disabled = operator.call(path, body | {"active": False})
    assert (disabled["role"], disabled["is_active"]) == ("operator", False)


@pytest.mark.parametrize("was_only_suspended", [False, True])
def test_enabling_revives_no_token_session_or_link(operator, carol, was_only_suspended):
    link = f"/sign-in/{access.sign_in_secret(carol.holder)}/"
    if was_only_suspended:
        User.objects.filter(name="carol").update(is_active=False)
    else:
        operator.call("/users/carol", {"active": False})
    operator.call("/users/carol", {"active": True})

    carol.read("/whoami", 401)
    assert carol.get("/").url.startswith("/sign-in/")
    assert Client().get(link).status_code == 403
    assert Client().post(f"/sign-in/{access.sign_in_secret(carol.holder)}/").url == "/"
    assert operator.page("/access/")


def test_a_new_role_ends_nothing_and_is_audited(operator, carol):
    operator.call("/users/carol", {"role": "coordinator"})
    assert carol.read("/whoami")["role"] == "coordinator"
    assert AuditEntry.objects.get().detail == "from operator to coordinator"


@pytest.mark.parametrize("change", [{"active": False}, {"role": "coordinator"}])
def test_nobody_takes_away_their_own_access(operator, change):
    assert operator.call("/users/operator", change, 409)["code"] == "own-access"


def test_the_page_adds_only_new_users_and_gives_tokens_only_to_known_ones(operator, carol):
    before = users()
    page = operator.page("/access/")
    again = form_in(page, "AddUser").filled("Add user", {"name": "carol"})
    mistyped = form_in(page, "AddToken").filled("Make a token", {"holder": "operator carl"})
    for fields in (again, mistyped):
        assert operator.post("/access/", fields).status_code == 422
    assert users() == before


def test_rotating_the_hosts_own_token_keeps_its_command_working(operator, settings, tmp_path):
    settings.FLEET_HOME = tmp_path
    token, old = access.mint(operator.holder)
    own_token.write(old)
    other, _ = access.mint(operator.holder)
    operator.call(f"/tokens/{other.pk}/rotate")
    assert own_token.read() == old

    forms = forms_in(operator.page("/access/"))
    [own] = [form for form in forms if form.values.get("token") == str(token.pk)]
    assert list(own.buttons) == ["Rotate"]
    operator.post(own.url, own.filled("Rotate", {}))
    new = json.loads((tmp_path / "client.json").read_text())["token"]
    assert [works(old), works(new)] == [False, True]


def test_the_commands_say_whom_they_changed(service):
    said = service.fleet("token", "add", "dana", "--role", "operator")
    assert "There was no user dana, so one is added." in said
    assert "Did you mean dana?" in service.fleet("user", "disable", "Dana", code=1)
    assert service.fleet("user", "disable", "dana", "--json")["role"] == "operator"
    assert service.fleet("user", "enable", "dana", "--json")["is_active"]
    service.fleet("user", "role", "dana", "coordinator")
    audited = service.fleet("audit", "--subject", "dana", "--json")["items"]
    assert [each["what"] for each in audited[:3]] == ["change user", "enable user", "disable user"]
