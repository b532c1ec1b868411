"""What every door accepts as input."""

import re

from pydantic import BaseModel, ConfigDict, field_validator

NUL_OR_SURROGATE = re.compile("[\0\ud800-\udfff]")


def unstorable(value: object) -> bool:
    """Whether it holds, at any depth, text that a database would refuse."""
    if isinstance(value, dict):
        return unstorable([*value.keys(), *value.values()])
    if isinstance(value, list):
        return any(map(unstorable, value))
    return isinstance(value, str) and bool(NUL_OR_SURROGATE.search(value))


class Input(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def storable(cls, value: object) -> object:
        if unstorable(value):
            raise ValueError("holds a NUL character or half a surrogate pair")
        return value
