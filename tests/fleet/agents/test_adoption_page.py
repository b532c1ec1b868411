from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support import need, rows
from tests.support.browser import sign_in
from tests.support.strays import Stray, usual_socket


def test_only_an_operators_board_looks_for_agents(operator, coordinator):
    assert "/adoption/" in operator.page("/")
    rows.agent("ada")
    assert "/adoption/" in operator.page("/")
    assert "/adoption/" not in coordinator.page("/")
    assert "/adoption/" not in operator.page("/", q="nobody")


def test_the_empty_board_adopts_what_runs_in_tmux(parts):
    Stray(parts, socket=usual_socket(parts, "default"), where=["-s", "payments"])
    chromium = need("chromium", "apt-get install chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        sign_in(page, parts.fleet("login"))
        expect(page.get_by_role("row").last).to_contain_text("payments", timeout=20_000)
        assert Axe().run(page).violations_count == 0

        page.get_by_role("button", name="Adopt all").dblclick()

        expect(page.locator("#messages")).to_contain_text("Adopted payments.", timeout=20_000)
        expect(page.locator("#messages")).to_contain_text("Restart it to load the hooks")
        expect(page.get_by_role("link", name="payments")).to_be_visible()
        page.wait_for_function("() => !document.querySelector('.htmx-request')")
        expect(page.get_by_role("button", name="Adopt all")).to_have_count(0)
    assert [agent["name"] for agent in parts.api.every("/agents")] == ["payments"]
