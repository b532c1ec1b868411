"""What an alert quotes stays text, and its link stays whole."""

from apprise import Apprise

from fleet.attention.alerts import courier
from fleet.attention.alerts.courier import Item, Message
from tests.support.receivers import mail_receiver, web_receiver

LINK = "https://fleet.example/agents/my_agent/"
LOUD = (
    "@everyone <!channel> <@U1> [sign in](https://other.example) __init__ <b>\r\nBcc: a@b.example"
)


def saying(*texts):
    return Message("Fleet Handoffs", [Item(text, LINK) for text in texts], "https://fleet.example/")


def test_a_chat_finds_no_mention_link_or_emphasis():
    with web_receiver() as chat:
        assert courier.deliver(f"mmost://{chat.address}/token", saying(LOUD)) == ""
    text = chat.received[0]["text"]
    for markup in ("@everyone", "<!channel>", "@U1", "](", "__init__"):
        assert markup not in text
    assert text.endswith(f"\n{LINK}")


def test_a_mail_has_the_words_in_its_body_alone():
    with mail_receiver() as mailbox:
        assert courier.deliver(mailbox.url, saying(LOUD)) == ""
    [mail] = mailbox.received
    assert (mail["Subject"], mail["Bcc"]) == ("Fleet Handoffs", None)
    assert mail.get_content_type() == "text/plain"
    words = mail.get_content().replace(courier.ZERO_WIDTH_SPACE, "")
    assert words.splitlines() == [LOUD.replace("\r\n", " "), LINK]


def test_a_short_message_is_cut_before_its_link():
    service = Apprise.instantiate("json://127.0.0.1/")
    service.body_maxlen = 160
    one = courier.body_for(service, saying("long " * 100))
    several = courier.body_for(service, saying("First.", "Second.", "long " * 100))
    assert one.endswith(f"...\n{LINK}")
    assert several.endswith("And 1 more.\nhttps://fleet.example/")
    assert max(len(one), len(several)) + len("Fleet Handoffs\r\n") <= 160


def test_its_own_process_delivers():
    with web_receiver() as phone:
        assert courier.failure_to_send(phone.url, saying("The cart crashed.")) == ""
        assert "The cart crashed." in str(phone.received)
