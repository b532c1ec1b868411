import pytest


def found(fleet, *covers, summary="Bills.", code=0):
    words = ["adepts", "found", "billing", "--summary", summary, "--covers", *covers]
    return fleet(*words, code=code)


@pytest.mark.parametrize(
    "typed",
    [
        ["src/billing/,", "tests/billing/"],
        ["src/billing/, tests/billing/"],
        ["./src/billing/;/tests/billing/"],
        ["`src/billing/`", '"tests/billing/"'],
        ["src\\billing\\", "tests\\billing\\"],
    ],
)
def test_covers_are_understood_as_they_are_typed(fleet, shop, typed):
    assert "Warning" not in found(fleet, *typed)
    assert shop.billing()["covers"] == ["src/billing/", "tests/billing/"]


@pytest.mark.parametrize("exclusion", [":!", "!", ":^", ":(exclude)"])
def test_what_is_left_out_has_no_owner(fleet, shop, exclusion):
    found(fleet, "src/", f"{exclusion}src/billing/gen/")
    owners = shop.read("who", paths=["src/billing/pay.py", "src/billing/gen/api.py"])["items"]
    assert [each["domain"] for each in owners] == ["billing", None]
    assert {"path": "src/billing/gen/", "files": 1} in shop.read("coverage")["uncovered"]


@pytest.mark.parametrize("covers", ["../other/", "src/{a,b}/", ":!src/", ":(icase)src", "~/src"])
def test_covers_that_could_never_match_are_refused(fleet, shop, covers):
    assert "bad-covers" in found(fleet, covers, code=1)
    assert list(shop.root.iterdir()) == []


def test_a_domain_may_be_founded_ahead_of_its_code_with_a_warning(fleet, shop):
    assert "`src/biling/` matches no file" in found(fleet, "src/biling/")


def test_a_latin_1_summary_is_refused_and_leaves_no_folder(fleet, shop):
    assert "summary is not UTF-8" in found(fleet, "src/", summary="Caf\udce9", code=1)
    assert list(shop.root.iterdir()) == []


def test_founding_twice_keeps_the_first(fleet, shop):
    found(fleet, "src/")
    before = shop.files()
    assert "domain-exists" in found(fleet, "tests/", code=1)
    assert shop.files() == before


def test_init_erases_an_edit_only_when_told_to(fleet, shop):
    fleet("adepts", "init")
    assert "nothing was written" in fleet("adepts", "init")
    generated = shop.text("CLAUDE.md")
    shop.write("CLAUDE.md", f"{generated}- Our own rule.\n")

    assert "Kept your edits in adepts/CLAUDE.md" in fleet("adepts", "init")
    assert "Our own rule" in shop.text("CLAUDE.md")
    fleet("adepts", "init", "--force")
    assert shop.text("CLAUDE.md") == generated


def test_a_domain_is_offered_only_the_briefs_that_are_true_of_it(fleet, shop):
    found(fleet, "src/")
    assert shop.billing()["briefs"] == ["founding", "pack", "wrap-up", "journal-section"]
    assert "adepts found" not in fleet("adepts", "brief", "billing")

    shop.write("billing/journal/2026-05-06-13-genesis.md", "Begun.")
    assert shop.billing()["briefs"] == ["successor", "pack", "wrap-up", "journal-section"]
    shop.write("billing/CLAUDE.md", "# Billing\n")
    assert shop.billing()["briefs"] == ["migration"]
    shop.write("billing/CLAUDE.md", "---\nstatus: merged\nrelated: [tax]\n---\n")
    assert shop.billing()["briefs"] == []
