from collections.abc import Callable, Iterable
from typing import Any

attention_sources: list[Callable[[], Iterable[Any]]] = []
needing_a_person: list[Callable[[], int]] = []
gauges: dict[str, Callable[[], Any]] = {}
preparations: dict[str, Callable[[Any], object]] = {}
