from typing import ClassVar

from django.contrib.auth.models import AbstractBaseUser, BaseUserManager
from django.db import models

from fleet.models.agents import Agent
from fleet.models.base import Record


class Role(models.TextChoices):
    AGENT = "agent"
    COORDINATOR = "coordinator"
    OPERATOR = "operator"


class UserManager(BaseUserManager["User"]):
    def create_superuser(self, name: str, password: str | None = None) -> "User":
        user = User(name=name, role=Role.OPERATOR)
        user.set_password(password)
        user.save()
        return user


class User(AbstractBaseUser):
    name = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=12, choices=Role.choices[1:])
    is_active = models.BooleanField(default=True)

    USERNAME_FIELD = "name"
    objects: ClassVar[UserManager] = UserManager()

    @property
    def is_operator(self) -> bool:
        return self.role == Role.OPERATOR


class Token(Record):
    """Held by a user or by an agent. Only its digest is stored."""

    LAST_USE_SECONDS = 60  # how exact "last used" is; it saves a write on most requests

    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=12)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="tokens")
    agent = models.ForeignKey("Agent", models.CASCADE, null=True, related_name="tokens")
    binding = models.ForeignKey("Binding", models.CASCADE, null=True, related_name="tokens")
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="token_has_one_holder", condition=models.Q(user=None) ^ models.Q(agent=None)
            )
        ]

    @property
    def holder(self) -> User | Agent:
        holder = self.user or self.agent
        assert holder
        return holder

    @property
    def name(self) -> str:
        return self.holder.name

    @property
    def role(self) -> str:
        return self.user.role if self.user else Role.AGENT


class SignInLink(Record):
    digest = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(User, models.CASCADE)
    used = models.BooleanField(default=False)


class IdempotentReply(Record):
    """A key that has acted: a token's `Idempotency-Key`, or that of a user's form."""

    token = models.ForeignKey(Token, models.CASCADE, null=True)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    key = models.CharField(max_length=255)
    request_digest = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField(null=True)  # null while the first request runs
    body = models.JSONField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_reply_per_key", fields=["token", "key"]),
            models.UniqueConstraint(name="one_reply_per_form", fields=["user", "key"]),
        ]
