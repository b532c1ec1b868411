"""Lists what proves each guarantee: `pytest --collect-only -q -p tests.support.guarantees`."""


def places_of(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    places = [parameters["runtime"]] if "runtime" in parameters else []
    stacks = item.get_closest_marker("both_stacks")
    if stacks and not stacks.kwargs.get("nightly"):
        places.append("postgresql")
    return [*places, "sqlite"]


def pytest_report_collectionfinish(items):
    return sorted(
        f"guarantee {number} on {place}: {item.nodeid}"
        for item in items
        for mark in item.iter_markers("guarantee")
        for number in mark.args
        for place in places_of(item)
    )
