"""A live region is rendered once for all of its viewers, and never without end."""

from unittest import mock

from django.core.cache import cache
from django.http import HttpResponse

from fleet.access import Caller
from fleet.web import sharing


def test_past_its_share_of_the_time_a_view_gives_its_last_rendering_and_says_so(db, rf):
    cache.clear()
    view = mock.Mock(side_effect=[HttpResponse("first"), HttpResponse("second")], __name__="view")
    shared = sharing.shared_by_viewers(view)

    def ask(cursor):
        request = rf.get("/", headers={"HX-Request": "true", "Fleet-Cursor": str(cursor)})
        request.htmx = True
        request.caller = Caller("ana", "operator")
        answer = shared(request)
        return answer.text, "Fleet-Behind" in answer

    with mock.patch("time.thread_time", side_effect=[0, 0.01, 0, 60]):
        assert ask(0) == ("first", False)
        assert ask(10**9) == ("second", False)
        assert ask(10**9) == ("second", True)
