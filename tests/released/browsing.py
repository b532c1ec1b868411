from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, build_opener


class Browser:
    """Signed in as the service's operator, by a one-time link."""

    def __init__(self, service):
        self.service = service
        self.opener = build_opener(HTTPCookieProcessor())
        link = service.api.post("/sign-in-links")["link"].removeprefix(service.url)
        self.read(link)
        assert self.opens("/access/")

    def read(self, address):
        with self.opener.open(self.service.url + address) as response:
            self.arrived_at = response.url
            return response.read().decode()

    def opens(self, address):
        try:
            self.read(address)
        except HTTPError:
            return False
        return "?next=" not in self.arrived_at
