"""Sign-in links, tokens, users and the audit log."""

from fleet.client.http import Api, Json
from fleet.client.output import require_secret, show, show_table
from fleet.client.parser import Options, arg, command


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
    show_new_token(options, Api().post("/tokens", {"name": options.name, "role": options.role}))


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
    """End a token."""
    show(options, Api().post(f"/tokens/{options.id}/revoke"), "id", "name", "revoked_at")


@command("user add", arg("name"), arg("--role", required=True, choices=["coordinator", "operator"]))
def user_add(options: Options) -> None:
    """Add a user, or change their role. `fleet login NAME` then gives them a link."""
    user = Api().post("/users", {"name": options.name, "role": options.role})
    show(options, user, "name", "role")


@command("user disable", arg("name"))
def user_disable(options: Options) -> None:
    """Shut a user out: their tokens and their browser sessions stop working."""
    body = {"name": options.name, "role": "coordinator", "active": False}
    show(options, Api().post("/users", body), "name", "is_active")


@command("user list")
def user_list(options: Options) -> None:
    """List users."""
    columns = ("name", "role", "is_active", "last_login")
    show_table(options, Api().every("/users"), *columns, empty="No users.")


@command("audit")
def audit(options: Options) -> None:
    """Show the latest entries of the audit log."""
    columns = ("created_at", "who", "what", "subject", "detail")
    show_table(options, Api().get("/audit")["items"], *columns, empty="Nothing has been done yet.")
