"""Every module, public name and argument of the released version is still there.

`names.txt` lists them as `module`, `module:name` and `module:function(required, optional=)`.
"""

import inspect
import pkgutil
from inspect import Parameter
from pathlib import Path

import pytest
from django.core.signals import request_started

RELEASED = Path(__file__).with_name("names.txt").read_text().splitlines()
MODULES = [line for line in RELEASED if ":" not in line]


@pytest.fixture(autouse=True)
def no_chores():
    """Importing the WSGI module would have this process start them at its next request."""
    yield
    request_started.disconnect(pkgutil.resolve_name("fleet.config.wsgi:start_chores"))


def check_calls_still_work(function, released):
    """Call it in every way that was possible: by position, by name, and with the least."""
    signature = inspect.signature(getattr(function, "__func__", function))
    words = [word for word in released.split(", ") if word and not word.startswith("**")]
    star = next((n for n, word in enumerate(words) if word.startswith("*")), len(words))
    positional = [word.rstrip("=") for word in words[:star]]
    by_name = [word.rstrip("=") for word in words[star + 1 :]]
    required = [word for word in words[:star] if not word.endswith("=")]

    signature.bind(*positional, **dict.fromkeys(by_name))
    signature.bind(*required, **{name: None for name in by_name if name in words})
    assert list(signature.parameters)[: len(positional)] == positional
    if "**" in released:
        assert Parameter.VAR_KEYWORD in {each.kind for each in signature.parameters.values()}


@pytest.mark.parametrize("module", MODULES)
def test_a_released_module_imports_with_its_public_names(module):
    pkgutil.resolve_name(f"{module}:")
    for line in RELEASED:
        if not line.startswith(f"{module}:"):
            continue
        name, is_function, parameters = line.removesuffix(")").partition("(")
        found = pkgutil.resolve_name(name)
        if is_function:
            check_calls_still_work(found, parameters)
