"""Sign-in links, tokens, users and the audit log."""

import sys

from fleet.client.http import Api, Json
from fleet.client.output import require_secret, show, show_effect, show_table
from fleet.client.parser import Options, arg, command

USER_ROLES = ["coordinator", "operator"]


@command("login", arg("user", nargs="?", default="", help="someone else, if you are an operator"))
def login(options: Options) -> None:
    """Print a new one-time sign-in link."""
    found = Api().post("/sign-in-links", {"user": options.user})
    require_secret(found, "link", f"fleet login {options.user}".strip())
    show(options, found, text=found["link"])


@command("whoami")
def whoami(options: Options) -> None:
    """Say whom the server takes you for."""
    show(options, Api().get("/whoami"))


def show_new_token(options: Options, token: Json) -> None:
    require_secret(token, "token", f"fleet token rotate {token['id']}")
    show(options, token, text=token["token"])


@command(
    "token add",
    arg("name"),
    arg("--role", required=True, choices=["agent", "coordinator", "operator"]),
)
def token_add(options: Options) -> None:
    """Make a token, and its user if need be. It is shown once."""
    token = Api().post("/tokens", {"name": options.name, "role": options.role})
    if token.get("is_new_user"):
        print(f"There was no user {options.name}, so one is added.", file=sys.stderr)
    show_new_token(options, token)


@command("token list")
def token_list(options: Options) -> None:
    """List tokens, with their last use."""
    columns = ("id", "name", "role", "hint", "last_used_at", "revoked_at")
    show_table(options, Api().every("/tokens"), *columns, empty="No tokens.")


@command("token rotate", arg("id", type=int))
def token_rotate(options: Options) -> None:
    """Revoke a token and print its replacement."""
    show_new_token(options, Api().post(f"/tokens/{options.id}/rotate"))


@command("token revoke", arg("id", type=int))
def token_revoke(options: Options) -> None:
    """End a token, and cancel what its holder queued while it was in use."""
    show(options, Api().post(f"/tokens/{options.id}/revoke"), "id", "name", "revoked_at")


@command("user add", arg("name"), arg("--role", required=True, choices=USER_ROLES))
def user_add(options: Options) -> None:
    """Add a user. `fleet login NAME` then gives them a link."""
    api = Api()
    before = user_named(api, options.name)
    user = api.post("/users", {"name": options.name, "role": options.role})
    show_effect(options, user, user != before, f"{user['name']} has the role {user['role']}.")


@command("user role", arg("name"), arg("role", choices=USER_ROLES))
def user_role(options: Options) -> None:
    """Change a user's role."""
    change_user(options, f"has the role {options.role}", role=options.role)


@command("user disable", arg("name"))
def user_disable(options: Options) -> None:
    """Shut a user out: their tokens, sign-in links and browser sessions end for good."""
    change_user(options, "is shut out, and whatever they had queued is cancelled", active=False)


@command("user enable", arg("name"))
def user_enable(options: Options) -> None:
    """Let a disabled user sign in again, with their password or a new link."""
    change_user(options, "may sign in", active=True)


def change_user(options: Options, effect: str, **change: object) -> None:
    api = Api()
    before = user_named(api, options.name)
    user = api.post(f"/users/{options.name}", change)
    show_effect(options, user, user != before, f"{user['name']} {effect}.")


def user_named(api: Api, name: str) -> Json | None:
    return next((user for user in api.every("/users") if user["name"] == name), None)


@command("user list")
def user_list(options: Options) -> None:
    """List users."""
    columns = ("name", "role", "is_active", "last_login")
    show_table(options, Api().every("/users"), *columns, empty="No users.")


@command(
    "audit",
    arg("--who", default="", help="only what this user or agent did"),
    arg("--what", default="", help="only this act, such as `send`"),
    arg("--subject", default="", help="only what was done to this agent or user"),
)
def audit(options: Options) -> None:
    """Show the latest entries of the audit log."""
    filters = {name: getattr(options, name, "") for name in ("who", "what", "subject")}
    found = Api().get("/audit", **filters)
    columns = ("created_at", "who", "what", "subject", "detail", "text")
    show_table(options, found["items"], *columns, empty="No entries.")
