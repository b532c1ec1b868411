from django.conf import settings
from django.http import Http404, HttpResponse
from django.shortcuts import render

from fleet.attention.alerts import destinations
from fleet.attention.alerts.forms import AddDestination, ChangeDestination
from fleet.environment import is_loopback
from fleet.models import Role
from fleet.web.api import Request
from fleet.web.pages import allow
from fleet.web.submitting import submit


@allow(Role.OPERATOR, "GET", "POST")
def alerts_page(request: Request) -> HttpResponse:
    configured = {each.key: each for each in destinations.configured()}
    if request.method == "GET":
        context = {
            "destinations": [(each, each.channel()) for each in configured.values()],
            "environment_wins": bool(settings.FLEET_ALERT_URLS),
            "has_links": not is_loopback(settings.FLEET_PUBLIC_URL),
        }
        return render(request, "fleet/alerts.html", context)
    if "key" not in request.POST:
        return submit(request, AddDestination, None)
    if request.POST["key"] not in configured:
        raise Http404
    return submit(request, ChangeDestination, configured[request.POST["key"]])
