"""Tokens and dollars, rounded for people to read."""

SCALES = ((10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "k"))


def rounded(count: int) -> str:
    """To three figures: 950, 12.3k, 1.2M."""
    nearest = float(f"{count:.3g}")
    for size, suffix in SCALES:
        if nearest >= size:
            return f"{nearest / size:g}{suffix}"
    return str(count)


def dollars(amount: float | None, is_partial: bool = False) -> str:
    """A plus marks an amount that leaves out models with no known price."""
    if amount is None:
        return "unknown"
    text = "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"
    return f"{text}+" if is_partial else text


def cost_note(unpriced_tokens: int, unpriced_models: list[str]) -> str:
    note = "Cost is an estimate at list prices."
    if not unpriced_models:
        return note
    names = ", ".join(model or "an unnamed model" for model in unpriced_models)
    return f"{note} It leaves out {rounded(unpriced_tokens)} tokens with no known price: {names}."
