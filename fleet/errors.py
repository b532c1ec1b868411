"""The one exception that reaches users, through the API, a page or the command line."""

from typing import Any


class Problem(Exception):
    """A refusal with a stable `code`, and a `detail` that says what to do next.

    Every code has a line in `error_codes.toml`.
    """

    def __init__(self, code: str, detail: str, status: int = 422, **extra: Any) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.status = status
        self.extra = extra

    def as_json(self) -> dict[str, Any]:
        return {
            **self.extra,
            "title": self.code.replace("-", " ").capitalize(),
            "status": self.status,
            "code": self.code,
            "detail": self.detail,
        }

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> "Problem":
        return cls(**{key: value for key, value in body.items() if key != "title"})


def first_line_of(error: BaseException | None) -> str:
    """What may be logged or shown. After it, a database quotes the row that failed."""
    return str(error).partition("\n")[0]
