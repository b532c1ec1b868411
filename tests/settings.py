"""Settings for tests in this process. Tests that start the service give it a home of its own."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith(("FLEET_", "TMUX"))]:
    del os.environ[name]
for name in ("DATABASE_URL", "REDIS_URL"):
    os.environ.pop(name, None)
os.environ["FLEET_HOME"] = tempfile.mkdtemp(prefix="fleet-tests-")
atexit.register(shutil.rmtree, os.environ["FLEET_HOME"], ignore_errors=True)
if database := os.environ.get("TEST_DATABASE_URL"):
    os.environ["DATABASE_URL"] = database

from fleet.config.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if not database:  # pytest-django knows SQLite only by Django's own engine
    DATABASES["default"]["TEST"] = {"NAME": ":memory:"}  # noqa: F405
