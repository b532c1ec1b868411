"""Signing in through a TLS proxy, set up as docs/how-to/run-for-a-team.md and docs/how-to/phone.md say."""

import json
import re
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urljoin

import psutil
import pytest
import segno
from playwright.sync_api import expect

from tests.support import browser, need
from tests.support.browser import sign_in
from tests.support.laptop import Laptop
from tests.support.service import Service

PASSWORD = "quiet control room"


class Forwarding(BaseHTTPRequestHandler):
    """It passes `Host` and sets `X-Forwarded-Proto`."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {**self.headers, "X-Forwarded-Proto": "https"}
        with closing(HTTPConnection("127.0.0.1", self.server.upstream)) as upstream:
            upstream.request(self.command, self.path, body, headers)
            answer = upstream.getresponse()
            content = answer.read()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET


@contextmanager
def tls_proxy(folder):
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = [need("openssl", "apt-get install openssl"), "req", "-x509", "-nodes"]
    command += [
        "-newkey",
        "rsa:2048",
        "-subj",
        "/CN=localhost",
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarding) as proxy:
        proxy.socket = tls.wrap_socket(
            proxy.socket, server_side=True, do_handshake_on_connect=False
        )
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield proxy
        proxy.shutdown()


def test_a_link_a_form_and_a_password_work_behind_a_tls_proxy(context, tmp_path):
    with tls_proxy(tmp_path) as proxy:
        url = f"https://localhost:{proxy.server_port}"
        with Service(up=False, FLEET_PUBLIC_URL=url) as service:
            proxy.upstream = service.port
            page = context.browser.new_context(ignore_https_errors=True).new_page()
            link = service.fleet("login").strip()
            assert link.startswith(url)
            sign_in(page, link)

            page.get_by_role("link", name="operator").click()
            page.get_by_label("New password", exact=True).fill(PASSWORD)
            page.get_by_label("New password confirmation").fill(PASSWORD)
            page.get_by_role("button", name="Set password").click()
            expect(page.get_by_role("status")).to_contain_text("Your password is set")
            page.get_by_role("button", name="Sign out").click()
            page.wait_for_url(f"{url}/sign-in/")

            page.goto(f"{url}/audit/")
            page.get_by_label("Name").fill("operator")
            page.get_by_label("Password").fill(PASSWORD)
            page.keyboard.press("Enter")
            page.wait_for_url(f"{url}/audit/")
            [session] = [
                each for each in page.context.cookies() if each["name"].startswith("fleet-")
            ]
            assert (session["secure"], session["httpOnly"]) == (True, True)


def modules_in(drawing):
    """A QR code's rows, with 1 for what is dark."""
    lines = re.findall(r"m([ █▀▄]+)\x1b", drawing)
    return [[int(each not in light) for each in line] for line in lines for light in ("█▀", "█▄")]


@pytest.mark.nightly
def test_a_phone_signs_in_by_the_code_and_can_put_the_page_on_its_home_screen(tmp_path):
    with (
        tls_proxy(tmp_path) as proxy,
        Laptop() as laptop,
        browser.chromium("--host-resolver-rules=MAP laptop.example 127.0.0.1") as chromium,
    ):
        proxy.upstream = laptop.port
        url = f"https://laptop.example:{proxy.server_port}"
        laptop.fleet("service", "install")
        assert "only-loopback" in laptop.fleet("login", "--qr", code=1)
        laptop.fleet("settings", "set", "FLEET_PUBLIC_URL", url)
        laptop.fleet("service", "restart")
        drawing, link = laptop.fleet("login", "--qr").rsplit(maxsplit=1)
        code = [list(row) for row in segno.make_qr(link).matrix_iter()]
        assert modules_in(drawing)[: len(code)] == code
        listening = [each.laddr for each in psutil.net_connections() if each.status == "LISTEN"]
        assert {each.ip for each in listening if each.port == laptop.port} == {"127.0.0.1"}

        phone = chromium.new_context(ignore_https_errors=True, viewport=browser.PHONE)
        with browser.faultless(phone.new_page()) as page:
            sign_in(page, link)
            assert page.url == f"{url}/"
            manifest = phone.new_cdp_session(page).send("Page.getAppManifest")
            assert manifest["errors"] == []
            declared = json.loads(manifest["data"])
            assert (declared["display"], declared["start_url"]) == ("standalone", "/")
            for icon in declared["icons"]:
                page.goto(urljoin(manifest["url"], icon["src"]))
                size = page.locator("img").evaluate("i => `${i.naturalWidth}x${i.naturalHeight}`")
                assert size == icon["sizes"]
