"""Signing in and out, passwords, users and tokens."""

from typing import Any

from django import forms
from django.contrib import auth
from django.contrib.auth.forms import AuthenticationForm, SetPasswordMixin
from django.core.cache import cache
from django.urls import reverse

from fleet import access
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Role, Token, User
from fleet.web.base_form import ActionForm, Button, Layout, Pressed, choices
from fleet.web.submissions import Outcome

MOST_FAILURES = 10
WINDOW_SECONDS = 300
THROTTLED = Problem("too-many-attempts", "Too many failed sign-ins. Wait five minutes.", 429)


class SignIn(AuthenticationForm):
    """Drawn like an `ActionForm`. It has no one-time key: a key is a user's, and none is known."""

    layout = Layout.STACK
    buttons = [Button("Sign in", style="primary")]

    def clean(self) -> dict[str, Any]:
        # Passwords are counted by name, since behind a proxy everyone has one address.
        name = self.cleaned_data.get("username", "").strip().lower()
        key = f"sign-in:{access.digest(name)}"
        if over_limit(key):
            raise forms.ValidationError(THROTTLED.detail, THROTTLED.code)
        cleaned = super().clean()
        if self.user_cache:
            cache.delete(key)
        return cleaned


class SignInByLink(forms.Form):
    """Drawn like `SignIn`, and posted to the link itself."""

    layout = Layout.ROW
    buttons = [Button("Sign in", style="primary", focused=True)]


class SignOut(ActionForm[None]):
    def url(self) -> str:
        return reverse("sign-out")

    def buttons(self) -> list[Button]:
        return [Button("Sign out")]

    def act(self, caller: Caller) -> Outcome:
        auth.logout(self.request)
        return Outcome(url=reverse("sign-in"))


class SetPassword(SetPasswordMixin, ActionForm[User]):  # type: ignore[type-arg]
    layout = Layout.STACK

    new_password1, new_password2 = SetPasswordMixin.create_password_fields(
        label1="New password", label2="New password confirmation"
    )

    def url(self) -> str:
        return reverse("account")

    def buttons(self) -> list[Button]:
        return [Button("Set password", style="primary")]

    def clean(self) -> None:
        self.validate_passwords("new_password1", "new_password2")
        self.validate_password_for_user(self.subject, "new_password2")

    def act(self, caller: Caller) -> Outcome:
        self.subject.set_password(self.cleaned_data["new_password1"])
        self.subject.save(update_fields=["password"])
        auth.update_session_auth_hash(self.request, self.subject)
        return Outcome("Your password is set.")


class AddUser(ActionForm[None]):
    layout = Layout.LABELLED_ROW

    name = forms.CharField(max_length=64)
    role = forms.ChoiceField(choices=choices([Role.COORDINATOR, Role.OPERATOR]))
    action = Pressed("user")

    def url(self) -> str:
        return reverse("access")

    def buttons(self) -> list[Button]:
        return [Button("Add user", "action", "user")]

    def act(self, caller: Caller) -> Outcome:
        user = access.add_user(caller, self.cleaned_data["name"], self.cleaned_data["role"])
        return Outcome(f"Added {user.name}. Give them a sign-in link.")


def holders() -> list[tuple[str, Any]]:
    users = User.objects.filter(is_active=True).order_by("name")
    agents = Agent.objects.filter(retired_at=None).order_by("name").values_list("name", flat=True)
    return [
        ("", "Choose"),
        ("Users", [(f"{user.role} {user.name}", user.name) for user in users]),
        ("Agents", [(f"{Role.AGENT} {name}", name) for name in agents]),
    ]


class AddToken(ActionForm[None]):
    layout = Layout.LABELLED_ROW

    holder = forms.ChoiceField(choices=holders)
    action = Pressed("token")

    def url(self) -> str:
        return reverse("access")

    def buttons(self) -> list[Button]:
        return [Button("Make a token", "action", "token")]

    def act(self, caller: Caller) -> Outcome:
        role, name = self.cleaned_data["holder"].split()
        _, secret = access.add_token(caller, name, role)
        return Outcome(f"Made a token for {name}.", secret=secret)


class ChangeUser(ActionForm[User]):
    ACTIONS = ("link", "disable", "enable", Role.COORDINATOR.value, Role.OPERATOR.value)

    name = forms.CharField(widget=forms.HiddenInput)
    action = Pressed(*ACTIONS)

    def url(self) -> str:
        return reverse("access")

    def buttons(self) -> list[Button]:
        user = self.subject
        if not user.is_active:
            return [Button("Enable", "action", "enable")]
        link = Button("Sign-in link", "action", "link")
        if user == self.request.user:
            return [link]
        other_role = Role.COORDINATOR if user.is_operator else Role.OPERATOR
        question = f"The tokens, links and sessions of {user.name} end for good. Disable?"
        return [
            link,
            Button(f"Make {other_role}", "action", other_role),
            Button("Disable", "action", "disable", confirm=question),
        ]

    def act(self, caller: Caller) -> Outcome:
        user = self.subject
        action = self.cleaned_data["action"]
        if action == "link":
            link = access.sign_in_link(caller, user.name)
            return Outcome(f"Made a sign-in link for {user.name}.", secret=link)
        if action in Role.values:
            access.change_user(caller, user, role=action)
            return Outcome(f"The role of {user.name} is {action}.")
        access.change_user(caller, user, active=action == "enable")
        if user.is_active:
            return Outcome(f"Enabled {user.name}. Their old tokens and links stay ended.")
        return Outcome(f"Disabled {user.name}. Whatever they had queued is cancelled.")


class ChangeToken(ActionForm[Token]):
    token = forms.IntegerField(widget=forms.HiddenInput)
    action = Pressed("rotate", "revoke")

    def url(self) -> str:
        return reverse("access")

    def buttons(self) -> list[Button]:
        token = self.subject
        question = f"Whatever uses this token of {token.name} stops working. Go on?"
        revoke = Button("Revoke", "action", "revoke", confirm=question)
        if token.binding_id:
            return [revoke]
        if access.is_the_hosts_own(token):
            hint = "The fleet command on this host gets the new one"
            return [Button("Rotate", "action", "rotate", hint=hint)]
        return [Button("Rotate", "action", "rotate", confirm=question), revoke]

    def act(self, caller: Caller) -> Outcome:
        token = self.subject
        if self.cleaned_data["action"] == "rotate":
            _, secret = access.rotate(caller, token)
            return Outcome(f"Rotated a token of {token.name}.", secret=secret)
        access.revoke(caller, token)
        return Outcome(f"Revoked a token of {token.name}, and whatever was queued with it.")


def over_limit(key: str) -> bool:
    """Count an attempt. Delete the key from the cache if it succeeds."""
    cache.add(key, 0, WINDOW_SECONDS)
    return cache.incr(key) > MOST_FAILURES
