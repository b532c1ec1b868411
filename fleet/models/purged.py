from django.db import models

from fleet.models.base import Record
from fleet.prepared import prepared
from fleet.terminal.secrets import fingerprints
from fleet.terminal.secrets.fingerprints import Fingerprint
from fleet.terminal.secrets.masker import Masker


class PurgedSecret(Record):
    """The fingerprint of one spelling of a purged secret, by which it is kept out from then on."""

    outline = models.TextField()
    salt = models.CharField(max_length=16)
    digest = models.CharField(max_length=32)

    @classmethod
    def remember(cls, secret: str) -> None:
        known = cls.masker()
        if (0, len(secret)) not in known.purged_spans(secret):
            for fingerprint in fingerprints.of(secret):
                cls.objects.create(**fingerprint._asdict())

    @classmethod
    def masker(cls) -> Masker:
        rows = all_purged()
        return Masker(tuple(Fingerprint(row.outline, row.salt, row.digest) for row in rows))


@prepared
def all_purged() -> models.QuerySet[PurgedSecret]:
    return PurgedSecret.objects.order_by("pk")
