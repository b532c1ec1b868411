from django.db import models

from fleet.models.base import Record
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
        rows = cls.objects.order_by("pk").values_list(*Fingerprint._fields)
        return Masker(tuple(Fingerprint(*row) for row in rows))
