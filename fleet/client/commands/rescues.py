from fleet.client.http import Api
from fleet.client.output import show
from fleet.client.parser import Options, agent_arg, arg, command


@command(
    "recall",
    arg("words", nargs="*", help='all must match; put a phrase in "double quotes"'),
    arg("--entry", type=int, default=0, metavar="ID", help="print this entry whole"),
    arg("--page", type=int, default=1),
    agent_arg(
        "--agent", default="", metavar="NAME", help="whose sessions, if you are not an agent"
    ),
)
def recall(options: Options) -> None:
    """Search your own earlier sessions. With no words, list what people asked."""
    words = " ".join(options.words)
    found = Api().get(
        "/recall", q=words, entry=options.entry, page=options.page, agent=options.agent
    )
    show(options, found, text=found["text"])
