"""What every door accepts as input."""

from pydantic import BaseModel, ConfigDict, field_validator

from fleet.text import is_storable


class Input(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def storable(cls, value: object) -> object:
        if not is_storable(value):
            raise ValueError("holds a NUL character or half a surrogate pair")
        return value
