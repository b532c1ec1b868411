"""One errand for Apprise, in a process of its own. No Django.

So the service never carries Apprise's hundred plugins in memory, a destination that hangs can be
ended, and what Apprise logs, which quotes URLs, goes nowhere. The URL travels on standard input.
"""

import json
import re
import subprocess
import sys
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from fleet.text import one_line

if TYPE_CHECKING:
    from apprise import NotifyBase

PATIENCE = 40  # seconds
BAD_URL = "Apprise cannot use this URL."
MOST_ITEMS = 20
LONGEST_TEXT = 1000
# Where a chat would make a mention or a link: @everyone, <!channel>, <#room> and [words](url)
TRIGGER = re.compile(r"(?<=@)(?=\S)|(?<=<)(?=[!#@])|(?<=\])(?=\()")
ZERO_WIDTH_SPACE = "\u200b"
# These draw plain text as Markdown. For the services that say so, Apprise escapes it.
ALWAYS_MARKDOWN = ("Discord", "Mattermost", "Zulip")


@dataclass
class Item:
    text: str
    link: str


@dataclass
class Message:
    title: str  # a mail's subject, so it holds only our own words
    items: list[Item] = field(default_factory=list)  # the first count most
    link_to_all: str = ""


# In the service


def failure_to_send(url: str, message: Message) -> str:
    """Send it, and say what went wrong."""
    errand = json.dumps({"url": url, **asdict(message)})
    command = [sys.executable, "-P", __file__]  # by its path, since its package needs Django
    try:
        done = subprocess.run(
            command, input=errand, capture_output=True, text=True, timeout=PATIENCE, check=True
        )
    except subprocess.TimeoutExpired:
        return f"It did not answer within {PATIENCE} s."
    except (OSError, subprocess.CalledProcessError):
        return "Apprise could not be run, or failed."
    return done.stdout


# In the courier


def main() -> None:
    errand = json.load(sys.stdin)
    items = [Item(**each) for each in errand["items"]]
    answer = sys.stdout
    sys.stdout = sys.stderr  # whatever a plugin prints is no part of our answer
    answer.write(deliver(errand["url"], Message(errand["title"], items, errand["link_to_all"])))


def deliver(url: str, message: Message) -> str:
    from apprise import Apprise, AppriseAsset, NotifyFormat

    # A redirect would be followed with an empty GET, and its page taken for a receipt.
    asset = AppriseAsset(app_id="Fleet Handoffs", app_desc="Fleet Handoffs", http_redirects=False)
    service = Apprise.instantiate(url, asset=asset)
    if service is None:
        return BAD_URL
    if not message.items:
        return ""
    result = Apprise(service, asset=asset).notify(
        body_for(service, message), message.title, body_format=NotifyFormat.TEXT
    )
    if result:
        return ""
    # In our own words, since Apprise's may hold a part of the URL.
    logged = " ".join(entry.message for entry in result.logs())
    status = re.search(r"\berror=(\d{3})\b", logged)
    if status:
        return f"It answered {status[1]}."
    if "connection error" in logged.lower():
        return "It could not be reached, did not answer in time, or refused the sign-in."
    return "It did not take the message."


def body_for(service: "NotifyBase", message: Message) -> str:
    """As many items as the service has room for, and never half a link."""
    room = service.body_maxlen - len(f"{message.title}\r\n")
    texts = [as_text_for(service, item.text) for item in message.items[:MOST_ITEMS]]
    paragraphs = [
        f"{text}\n{item.link}".rstrip() for text, item in zip(texts, message.items, strict=False)
    ]
    while paragraphs:
        body = "\n\n".join(paragraphs)
        if left_out := len(message.items) - len(paragraphs):
            body += f"\n\nAnd {left_out} more.\n{message.link_to_all}".rstrip()
        if len(body) <= room:
            return body
        paragraphs.pop()
    link = message.items[0].link if len(message.items) == 1 else message.link_to_all
    ending = f"...\n{link}".rstrip()
    return texts[0][: max(room - len(ending), 0)] + ending


def as_text_for(service: "NotifyBase", text: str) -> str:
    from apprise import NotifyFormat
    from apprise.conversion import convert_between

    line = TRIGGER.sub(ZERO_WIDTH_SPACE, one_line(text, LONGEST_TEXT))
    goes_as_text = service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.TEXT
    if goes_as_text and service.service_name in ALWAYS_MARKDOWN:
        escaped = convert_between(NotifyFormat.TEXT, NotifyFormat.MARKDOWN, line)  # type: ignore[no-untyped-call]
        return str(escaped)
    return line


if __name__ == "__main__":
    main()
