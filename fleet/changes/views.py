from django.http import HttpResponse

from fleet.changes import following
from fleet.models import Role
from fleet.web.api import Request
from fleet.web.pages import allow, whole_number


@allow(Role.COORDINATOR)
def stream_changes(request: Request) -> HttpResponse:
    after = whole_number(request.GET.get("after", ""), default=request.cursor)
    follower = following.follower_for(request.caller, following.resumed_from(request, after))
    return following.stream_to(request, follower)
