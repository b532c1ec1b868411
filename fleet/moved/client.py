MOVED: dict[str, str] = {}
