"""Purged words leave no copy in a rescue, in what repeats one, or on the host."""

import pytest

from fleet.access import Caller
from fleet.hooks import host_files
from handoffs import purge
from handoffs.briefing import leaving, recall
from handoffs.briefing.fallback import Fallback
from handoffs.models import BriefingReceipt, Directive, Entry, Rescue, Task, Word
from tests.support.rescues import Talker


@pytest.mark.django_db
def test_a_purged_prompt_is_in_no_rescue_and_no_prepared_file(tmp_path, monkeypatch):
    monkeypatch.setenv("FLEET_HOME", str(tmp_path / "home"))
    shop = Talker(tmp_path)
    shop.ask("The door code is marzipan.")
    shop.ask("Tidy the cart.")
    leaving.keep(shop.agent, [Word.objects.first().pk], by="shop")
    shop.lose_context()
    shop.run("fleet recall door", recall.look_up(shop.agent, "door", page=1).text)
    shop.lose_context()
    shop.read()
    fallback = Fallback(shop.name)
    fallback.write(shop.agent)
    prepared = host_files.fallback_file(shop.name)
    assert "marzipan" in prepared.read_text()

    secret = shop.agent.entries.get(by_person=True, text__contains="marzipan")
    purge.purge(Caller("operator", "operator"), secret, "It was a secret.")
    purge.purge_files(shop.agent.pk, "")  # the job that the host's worker is given

    assert "marzipan" not in prepared.read_text()
    for model in (BriefingReceipt, Directive, Entry, Rescue, Task, Word):
        assert "marzipan" not in str(list(model.objects.values()))
    assert Rescue.objects.filter(text__contains="Tidy the cart.").count() == 2
    assert Task.objects.get().title == "Tidy the cart."
    shop.hook("prompt", prompt="And the refunds.")
    fallback.write(shop.agent)  # which had the words in memory
    assert "Tidy the cart." in prepared.read_text()
    assert "marzipan" not in prepared.read_text()
