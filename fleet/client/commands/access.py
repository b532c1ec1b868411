"""The commands whose answer is a secret, which is shown once."""

import sys

from fleet.client.calling import call
from fleet.client.output import Options, require_secret, show
from fleet.client.parser import command, flag
from fleet.environment import is_loopback
from fleet.errors import Problem

WHITE_ON_BLACK = "\x1b[38;5;231;48;5;16m"


@command("login", flag("--qr", "also as a QR code, for a phone's camera"))
def login(options: Options) -> None:
    found = call(options)
    require_secret(found, "link", f"fleet login {options.user}".strip())
    if options.qr and is_loopback(found["link"]):
        detail = (
            "A phone cannot open the link, which is on loopback. Give this machine an address that "
            "it can reach, as with `tailscale serve`. Then run `fleet settings set FLEET_PUBLIC_URL` "
            "and `fleet service restart`."
        )
        raise Problem("only-loopback", detail)
    if options.qr and not options.json:
        print(qr_code(found["link"]))
    show(options, found, text=found["link"])


def qr_code(link: str) -> str:
    """Its blocks are the light parts, so it sets both colours, whatever the terminal's are."""
    import io

    import segno

    drawing = io.StringIO()
    segno.make_qr(link).terminal(drawing, compact=True)
    return "\n".join(f"{WHITE_ON_BLACK}{row}\x1b[0m" for row in drawing.getvalue().splitlines())


@command("token add")
@command("token rotate")
def new_token(options: Options) -> None:
    token = call(options)
    if token["is_new_user"]:
        print(f"There was no user {token['name']}, so one is added.", file=sys.stderr)
    require_secret(token, "token", f"fleet token rotate {token['id']}")
    show(options, token, text=token["token"])
