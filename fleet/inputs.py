"""What every door accepts as input."""

import re

from pydantic import BaseModel, ConfigDict, field_validator


def unstorable(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(unstorable, [*value, *value.values()]))
    if isinstance(value, list):
        return any(map(unstorable, value))
    return isinstance(value, str) and bool(re.search("[\0\ud800-\udfff]", value))


class Input(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def storable(cls, value: object) -> object:
        if unstorable(value):
            raise ValueError("holds a NUL character or half a surrogate pair")
        return value
