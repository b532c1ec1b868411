"""The commands whose answer is a secret, which is shown once."""

import sys

from fleet.client.calling import call
from fleet.client.output import Options, require_secret, show
from fleet.client.parser import command


@command("login")
def login(options: Options) -> None:
    found = call(options)
    require_secret(found, "link", f"fleet login {options.user}".strip())
    show(options, found, text=found["link"])


@command("token add")
@command("token rotate")
def new_token(options: Options) -> None:
    token = call(options)
    if token["is_new_user"]:
        print(f"There was no user {token['name']}, so one is added.", file=sys.stderr)
    require_secret(token, "token", f"fleet token rotate {token['id']}")
    show(options, token, text=token["token"])
