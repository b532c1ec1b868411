import re
import shutil
from html import unescape

import pytest

from adepts.models import Workpad
from fleet import clock, dispatch
from fleet.models import Worker
from fleet.service.jobs import KINDS
from tests.support.forms import HTMX, form_in, forms_in

ENTRY = "billing/journal/2026-05-06-13-genesis.md"


@pytest.fixture
def pad(db, shop, monkeypatch):
    """The address of the shop's workpad, whose host's worker is this process."""

    def result_of(job, wait):
        return KINDS[job.kind].function(**job.arguments)

    monkeypatch.setattr(dispatch, "result_of", result_of)
    Worker.objects.create(host="", pid=1, pid_started=1, seen_at=clock.after(3600))
    shop.index("# Billing\n")
    shop.write("billing/key-files.md", "# Key files\n\n## Tax rules\n")
    shop.write("CLAUDE.md", "# Conventions\n")
    return Workpad.objects.create(host="", path=shop.root, checkout=shop.repo).get_absolute_url()


def links_in(page):
    article = re.search(r"<article.*</article>", page, re.DOTALL)[0]
    return [unescape(address) for address in re.findall(r'href="([^"]*)"', article)]


KEY_FILES = "document/?path=adepts/billing/key-files.md"


@pytest.mark.parametrize(
    ("written", "target"),
    [
        ("`key-files.md`", KEY_FILES),
        ("See key-files.md.", KEY_FILES),
        ("[map](key-files.md)", KEY_FILES),
        ("[map][m]\n\n[m]: ../key-files.md", KEY_FILES),
        ("[tax](../key-files.md#Tax-rules)", f"{KEY_FILES}#section-tax-rules"),
        ("`docs/workpad/adepts/billing/key-files.md`", KEY_FILES),
        ("[index](../CLAUDE.md)", "domains/billing/"),
        ("[rules](../../CLAUDE.md)", "document/?path=adepts/CLAUDE.md"),
        ("`journal/`", "domains/billing/#journal"),
        ("[up](#how-it-began)", "#section-how-it-began"),
        ("[RFC](https://example.com/a.md?b=1&c=2)", "https://example.com/a.md?b=1&c=2"),
        ("(see https://example.com/a).", "https://example.com/a"),
        ("`README.md` and [it](../../../../../README.md)", None),
        ("[gone](gone.md), [lost](#nowhere), [tax](../../tax/), [root](/log/)", None),
        ("[run](javascript:alert(1)) `round_half()`\n\n```\nkey-files.md\n```", None),
    ],
)
def test_a_link_opens_its_target_or_stays_text(coordinator, shop, pad, written, target):
    shop.write(ENTRY, f"# How it began\n\n{written}\n")
    page = coordinator.page(f"{pad}document/", path=f"adepts/{ENTRY}")
    assert [address.removeprefix(pad) for address in links_in(page)] == [target] * bool(target)
    assert 'id="section-how-it-began"' in page
    for address in links_in(page):
        if address.startswith(pad):
            assert coordinator.get(address.partition("#")[0]).status_code == 200


def test_markup_in_a_document_stays_text(coordinator, shop, pad):
    shop.write(ENTRY, '# <i>"A"</i>\n\n<script>a</script> `<b>` https://example.com/"onclick="a\n')
    page = coordinator.page(f"{pad}document/", path=f"adepts/{ENTRY}")
    assert "&lt;script&gt;" in page
    assert not re.search(r'<i>|<b>|<script>|"onclick', page)


def test_the_index_is_shown_whole(coordinator, shop, pad):
    shop.index(
        "## Must-read\nSlowly, please.\n\n| File | Why |\n|---|---|\n| key-files.md | the map |\n"
    )
    page = coordinator.page(f"{pad}domains/billing/")
    assert "Slowly, please." in page
    assert "<td>the map</td>" in page


def test_a_stray_byte_is_named_and_hides_nothing(coordinator, shop, pad):
    shop.write("billing/handoff.md", b"Caf\xe9 rounding is half done.")
    for page in (
        coordinator.page(f"{pad}domains/billing/"),
        coordinator.page(f"{pad}document/", path="adepts/billing/handoff.md"),
    ):
        assert "rounding is half done" in page
        assert "handoff.md is not UTF-8 (byte 3)" in page


def test_a_handoff_that_changed_meanwhile_is_shown_beside_the_typed_one(coordinator, shop, pad):
    form = form_in(coordinator.page(f"{pad}domains/billing/"), "ReplaceHandoff")
    shop.write("billing/handoff.md", "The adept was faster.")
    refusal = coordinator.post(form.url, form.filled("Replace", {"text": "Mine."}), headers=HTMX)
    assert "The adept was faster." in refusal.text
    assert shop.text("billing/handoff.md") == "The adept was faster."

    again = form_in(refusal.text, "ReplaceHandoff")
    coordinator.post(again.url, again.filled("Replace", {}))
    assert shop.text("billing/handoff.md") == "Mine.\n"


def test_migrate_does_only_what_its_page_showed(coordinator, shop, pad):
    preview = f"{pad}domains/billing/migration/"
    shop.write("billing/CLAUDE.md", "# Billing\n")
    form = form_in(coordinator.page(preview), "MigrateDomain")
    shop.write("billing/CLAUDE.md", "# Billing\n\nA line that nobody previewed.\n")
    assert "Preview it again" in coordinator.post(form.url, form.filled("Migrate", {})).text
    assert shop.billing()["unmigrated"]

    form = form_in(coordinator.page(preview), "MigrateDomain")
    assert coordinator.post(form.url, form.filled("Migrate", {})).url == f"{pad}domains/billing/"
    assert coordinator.get(preview).url == f"{pad}domains/billing/"


def test_a_deleted_workpad_says_so_and_an_operator_removes_it(operator, coordinator, shop, pad):
    shutil.rmtree(shop.root)
    page = coordinator.page(pad)
    assert "no longer exists" in page
    assert "RemoveWorkpad" not in [form.name for form in forms_in(page)]

    form = form_in(operator.page(pad), "RemoveWorkpad")
    operator.post(form.url, form.filled("Remove from the list", {}))
    assert not Workpad.objects.exists()
