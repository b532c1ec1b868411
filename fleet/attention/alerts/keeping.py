"""Adding and removing destinations while the service runs. They are kept as FLEET_ALERT_URLS."""

from django.conf import settings

from fleet.access import Caller
from fleet.attention.alerts import checking, destinations, notifying
from fleet.attention.alerts.destinations import SETTING, Destination
from fleet.environment import urls_in
from fleet.errors import Problem
from fleet.home import changing_settings
from fleet.models import AlertChannel


def add(caller: Caller, typed: str) -> Destination:
    """It is kept only if it takes a test."""
    refuse_if_the_environment_wins()
    if len(urls := urls_in(typed)) != 1:
        raise Problem("bad-destination", "Give one URL. Write a space in it as %20.")
    [url] = urls
    candidate = Destination("", url)
    if failure := notifying.send_unstored(checking.trial_alert(caller), [candidate])[candidate]:
        raise Problem("bad-destination", f"The test failed, so it was not added. {failure}")

    if url not in [each.url for each in destinations.configured()]:
        keep(caller, candidate)
    candidate.note_outcome("")
    return configured_as(url)


def keep(caller: Caller, new: Destination) -> None:
    # If it was here before, it would be sent all that it has missed since.
    AlertChannel.objects.filter(key=new.key).delete()
    with changing_settings() as stored:
        stored[SETTING] = " ".join([*urls_in(stored.get(SETTING, "")), new.url])
    caller.audit("add destination", "fleet", configured_as(new.url).label)


def configured_as(url: str) -> Destination:
    return next(each for each in destinations.configured() if each.url == url)


def remove(caller: Caller, destination: Destination) -> None:
    refuse_if_the_environment_wins()
    if destination.is_webhook:
        detail = "Run `fleet settings unset FLEET_WEBHOOK_URL`, and restart the service."
        raise Problem("fixed-destinations", detail, 409)
    with changing_settings() as stored:
        if others := [url for url in urls_in(stored.pop(SETTING, "")) if url != destination.url]:
            stored[SETTING] = " ".join(others)
    caller.audit("remove destination", "fleet", destination.label)


def refuse_if_the_environment_wins() -> None:
    if settings.FLEET_ALERT_URLS:
        detail = f"The service was started with {SETTING}, which wins. Change it there."
        raise Problem("fixed-destinations", detail, 409)
