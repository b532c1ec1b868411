from collections.abc import Callable
from typing import Any

preparations: dict[str, Callable[[Any], object]] = {}
