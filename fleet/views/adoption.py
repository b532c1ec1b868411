"""What an empty board offers: the agents that already run in each host's tmux."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from fleet import adoption
from fleet.access import Caller
from fleet.adoption import Search, Survey
from fleet.api.base import Request
from fleet.errors import Problem
from fleet.forms import ActionForm, Button
from fleet.models import Role, Worker
from fleet.submissions import Outcome
from fleet.views.base import allow
from fleet.views.submitting import submit


class AdoptAll(ActionForm[None]):
    host = forms.CharField(max_length=255, widget=forms.HiddenInput)

    def url(self) -> str:
        return reverse("adopt")

    def buttons(self) -> list[Button]:
        return [Button("Adopt all", style="primary", hint="Add them, and install their hooks")]

    def act(self, caller: Caller) -> Outcome:
        found = adoption.adopt(caller, self.cleaned_data["host"], Search()).items
        adopted = [each.name for each in found if each.adopted]
        remarks = [f"{each.name}: {remark}" for each in found for remark in each.remarks]
        if not adopted:
            raise Problem("no-such-pane", " ".join(["No agent was adopted.", *remarks]), 404)
        for remark in remarks:
            messages.warning(self.request, remark)
        return Outcome(f"Adopted {', '.join(adopted)}.", url=reverse("board"))


@allow(Role.OPERATOR)
def offer(request: Request) -> HttpResponse:
    hosts = sorted(set(Worker.alive().values_list("host", flat=True)))
    surveys = [(host, survey_of(host)) for host in hosts]
    return render(request, "fleet/parts/adoption.html", {"surveys": surveys})


def survey_of(host: str) -> Survey:
    try:
        return adoption.survey(host, Search())
    except Problem as problem:
        return Survey(items=[], troubles=[problem.detail])


@allow(Role.OPERATOR, "POST")
def adopt(request: Request) -> HttpResponse:
    return submit(request, AdoptAll, None)
