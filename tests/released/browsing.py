from urllib.error import HTTPError
from urllib.parse import urlencode

from tests.support.crawling import signed_in
from tests.support.forms import forms_in


class Browser:
    """Signed in as the service's operator, by a one-time link."""

    def __init__(self, service):
        self.service = service
        self.opener = signed_in(service.api.post("/sign-in-links")["link"])
        assert self.opens("/access/")

    def read(self, address):
        with self.opener.open(self.service.url + address) as response:
            self.arrived_at = response.url
            return response.read().decode()

    def press(self, address, button):
        [form] = [form for form in forms_in(self.read(address)) if button in form.buttons]
        self.opener.open(
            self.service.url + form.url, urlencode(form.filled(button, {})).encode()
        ).close()

    def opens(self, address):
        try:
            self.read(address)
        except HTTPError:
            return False
        return "?next=" not in self.arrived_at
