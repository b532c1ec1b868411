from tests.support.panes import Fake

NOTES = "## 1. Big picture\n\nCents.\n\n## 2. Database notes\n\nNone.\n\n## 3. Deploy\n\nFriday.\n"


def test_notes_are_archived_as_free_form_but_a_handoff_names_what_they_lack(service, tmp_path):
    agent = Fake(service)
    as_agent = {"FLEET_TOKEN": agent.token}
    notes = tmp_path / "notes.md"
    notes.write_text(NOTES)
    assert service.fleet("snapshot", "post", notes, "--json", **as_agent)["format"] == "freeform"

    handoff = agent.begin()
    with open(handoff["path"], "w") as file:
        file.write(f"{NOTES}\n<!-- snapshot-nonce: {handoff['nonce']} -->\n")
    refusal = service.fleet("handoff", "commit", "--json", code=1, **as_agent)
    assert [cause["section"] for cause in refusal["causes"]] == [4, 5, 6, 7, 8, 9, 10, 11]
