"""Joining a briefing's blocks, and cutting it to the size that a hook may print."""

PART_BYTES = 9_600  # runtimes cut a hook's output at 10,000
WHOLE_BYTES = 72_000  # for a runtime that lets one hook print it all
SURE_BYTES = 5_000  # fit one hook, whatever else that has to say
SURE_BYTES_OF_A_BRIEFING = 50_000  # fit the hooks that brief, on every runtime
CUT = "\n[Cut for length. The briefing file has all of it.]"


def joined(*blocks: str) -> str:
    return "\n\n".join(block for block in blocks if block)


def section(title: str, lines: list[str]) -> list[str]:
    if not lines:
        return []
    return [f"## {title}", "\n".join(f"- {line}" for line in lines)]


def attributed(text: str, author: str) -> str:
    return f"{text} (from {author})" if author else text


def size(text: str) -> int:
    return len(text.encode())


def first(data: bytes, limit: int) -> bytes:
    """At most `limit` bytes: up to a line's end if one is near, and never half a character."""
    if len(data) <= limit:
        return data
    line_end = data.rfind(b"\n", max(0, limit - 1000), limit)
    if line_end > 0:
        return data[: line_end + 1]
    return data[:limit].decode(errors="ignore").encode()


def clip(text: str, limit: int) -> str:
    data = text.encode()
    if len(data) <= limit:
        return text
    return first(data, limit - len(CUT)).decode() + CUT
