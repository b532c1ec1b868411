"""People find a rescue in the log, marked as derived. Other agents do not."""

import pytest

from handoffs.models import Rescue
from tests.support import rows
from tests.support.rescues import Talker


@pytest.fixture
def rescue(db, tmp_path):
    shop = Talker(tmp_path)
    shop.ask("Escape the <script>tag</script> in titles.")
    shop.lose_context()
    return Rescue.objects.get()


def test_the_log_and_its_own_page_show_it_as_derived_and_as_text(coordinator, rescue):
    for path in ("/log/", "/rescues/", "/agents/shop/log/", rescue.get_absolute_url()):
        page = coordinator.page(path)
        assert ">derived<" in page
        assert "Escape the &lt;script&gt;tag" in page


def test_an_agent_reads_and_recalls_only_its_own(agent, rescue):
    owner = rows.Caller(rescue.agent)
    [listed] = owner.read("/rescues")["items"]
    assert (listed["text"], listed["ending"]) == (rescue.text, "compacted")
    assert len(owner.read("/recall", q="titles")["items"]) == 1

    assert agent.read("/rescues", agent="shop")["items"] == []
    assert agent.read("/recall", q="titles")["items"] == []
    agent.read("/recall", 403, q="titles", agent="shop")
