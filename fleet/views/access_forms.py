"""Signing in and out, passwords, users and tokens."""

from typing import Any

from django import forms
from django.contrib import auth
from django.contrib.auth.forms import AuthenticationForm, SetPasswordMixin
from django.urls import reverse

from fleet import access, throttle
from fleet.access import Caller
from fleet.forms import ActionForm, Button, Layout, Pressed, choices
from fleet.models import Role, Token, User
from fleet.submissions import Outcome


class SignIn(AuthenticationForm):
    """Drawn like an `ActionForm`. It has no one-time key: a key is a user's, and none is known."""

    layout = Layout.STACK
    buttons = [Button("Sign in", style="primary")]

    def clean(self) -> dict[str, Any]:
        key = throttle.password_key(self.cleaned_data.get("username", ""))
        if throttle.over_limit(key):
            raise forms.ValidationError(throttle.THROTTLED.detail, throttle.THROTTLED.code)
        cleaned = super().clean()
        if self.user_cache:
            throttle.forgive(key)
        return cleaned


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


class GrantAccess(ActionForm[None]):
    layout = Layout.LABELLED_ROW

    name = forms.CharField(max_length=64)
    role = forms.ChoiceField(choices=choices([Role.COORDINATOR, Role.OPERATOR, Role.AGENT]))
    action = Pressed("user", "token")

    def url(self) -> str:
        return reverse("access")

    def buttons(self) -> list[Button]:
        return [Button("Save user", "action", "user"), Button("Make a token", "action", "token")]

    def act(self, caller: Caller) -> Outcome:
        name = self.cleaned_data["name"]
        role = self.cleaned_data["role"]
        if self.cleaned_data["action"] == "token":
            _, secret = access.add_token(caller, name, role)
            return Outcome(f"Made a token for {name}.", secret=secret)
        access.save_user(caller, name, role)
        return Outcome(f"Saved {name}.")


class ChangeUser(ActionForm[User]):
    ACTIONS = ("link", "disable", "enable")

    name = forms.CharField(widget=forms.HiddenInput)
    action = Pressed(*ACTIONS)

    def url(self) -> str:
        return reverse("access")

    def buttons(self) -> list[Button]:
        if not self.subject.is_active:
            return [Button("Enable", "action", "enable")]
        link = Button("Sign-in link", "action", "link")
        if self.subject == self.request.user:
            return [link]
        return [link, Button("Disable", "action", "disable")]

    def act(self, caller: Caller) -> Outcome:
        user = self.subject
        action = self.cleaned_data["action"]
        if action == "link":
            link = access.sign_in_link(caller, user.name)
            return Outcome(f"Made a sign-in link for {user.name}.", secret=link)
        access.save_user(caller, user.name, user.role, active=action == "enable")
        return Outcome(f"Saved {user.name}.")


class ChangeToken(ActionForm[Token]):
    token = forms.IntegerField(widget=forms.HiddenInput)
    action = Pressed("rotate", "revoke")

    def url(self) -> str:
        return reverse("access")

    def buttons(self) -> list[Button]:
        revoke = Button("Revoke", "action", "revoke")
        if self.subject.binding_id:
            return [revoke]
        return [Button("Rotate", "action", "rotate"), revoke]

    def act(self, caller: Caller) -> Outcome:
        token = self.subject
        if self.cleaned_data["action"] == "rotate":
            _, secret = access.rotate(caller, token)
            return Outcome(f"Rotated a token of {token.name}.", secret=secret)
        access.revoke(caller, token)
        return Outcome(f"Revoked a token of {token.name}.")
