"""A setting comes from the environment, or is kept. Each `#:` comment goes into docs/reference/commands.md."""

import hashlib
import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from django.utils.functional import SimpleLazyObject

from fleet import environment
from fleet.environment import bad_setting, number, web_url
from fleet.home import SQLITE_FILE, home, host_name, made_once, make_private, setting

environment.forget_celery_variables()


def stored_secret() -> str:
    return made_once(FLEET_HOME / "secret-key", secrets.token_urlsafe(50)).decode()


def sqlite(path: Path | str) -> dict[str, Any]:
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"
    options = {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": pragmas}
    return {"ENGINE": "fleet.sqlite", "NAME": path, "OPTIONS": options}


def postgresql(url: str) -> dict[str, Any]:
    database = dj_database_url.parse(url, conn_health_checks=True)
    database.setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
    return dict(database)


#: The folder for the database, credentials and hooks' files. By default it is in your data folder.
FLEET_HOME = home()
#: Which host a worker or a client is on; by default the host name. Set it if that name changes. On
#: a Mac the first name seen is kept, in `FLEET_HOME/host-name`.
FLEET_HOST = host_name()
#: Where `fleet up` listens, on loopback.
FLEET_PORT = environment.port()
#: Where this host's clients and hooks reach the server; by default `http://127.0.0.1:8765`.
FLEET_URL = web_url("FLEET_URL") or web_url("FLEET_PUBLIC_URL") or f"http://127.0.0.1:{FLEET_PORT}"
FLEET_URL = FLEET_URL.rstrip("/")
#: Where browsers reach it; by default `FLEET_URL`. With `https`, cookies are secure.
FLEET_PUBLIC_URL = web_url("FLEET_PUBLIC_URL").rstrip("/") or FLEET_URL
#: Each has 16 threads, and counts the rate limits for itself.
FLEET_WEB_PROCESSES = environment.web_processes()
#: PostgreSQL, in place of SQLite. A home [remembers](../how-to/back-up.md#which-database) its database.
DATABASE_URL = environment.url("DATABASE_URL", "postgres", "postgresql", "pgsql")
#: Redis, in place of the worker's own broker.
REDIS_URL = environment.redis_url()

#: The largest snapshot.
FLEET_SNAPSHOT_BYTES = environment.snapshot_bytes()
#: The largest send.
FLEET_SEND_BYTES = number("FLEET_SEND_BYTES", 64 * 1024)
#: For each agent's token.
FLEET_REQUESTS_PER_MINUTE = number("FLEET_REQUESTS_PER_MINUTE", 600)
#: Prompts, asks, handoffs and transfers that a lead may cause, for each of its agents.
FLEET_LEAD_PROMPTS_PER_HOUR = number("FLEET_LEAD_PROMPTS_PER_HOUR", 30)
#: How old a snapshot's file may be when it is taken in.
FLEET_SNAPSHOT_AGE_SECONDS = number("FLEET_SNAPSHOT_AGE_SECONDS", 300)
#: How long a send waits for an agent that looks busy, but shows no sign of work.
FLEET_SEND_EXPIRY_SECONDS = number("FLEET_SEND_EXPIRY_SECONDS", 3600)
#: How long after Enter a send becomes unconfirmed.
FLEET_EVIDENCE_SECONDS = number("FLEET_EVIDENCE_SECONDS", 10)
#: How long the hooks of an unbound agent with a token wait for the web server, up to 9000. Give
#: the server and the agent the same value.
FLEET_HOOK_MILLISECONDS = number("FLEET_HOOK_MILLISECONDS", 650)
#: How long a handoff or a transfer stays in one state before it is held.
FLEET_HANDOFF_STEP_SECONDS = number("FLEET_HANDOFF_STEP_SECONDS", 900)
#: How long a worker may be silent.
FLEET_WORKER_LOST_SECONDS = number("FLEET_WORKER_LOST_SECONDS", 15)
#: A busy agent with no sign of work for this long has stalled.
FLEET_STALLED_SECONDS = number("FLEET_STALLED_SECONDS", 900)
#: Recovery's first gap after a limit or an error. Each next one is twice as long, up to 30
#: minutes.
FLEET_RETRY_SECONDS = number("FLEET_RETRY_SECONDS", 60)
#: For one agent. Then recovery stops, and waits for a person.
FLEET_REVIVALS_AN_HOUR = number("FLEET_REVIVALS_AN_HOUR", 3)
#: Automatic handoffs at one time.
FLEET_AUTOPILOT_AT_ONCE = number("FLEET_AUTOPILOT_AT_ONCE", 3)
#: For captures, events, tool results in transcripts, and the diffs of closed tasks.
FLEET_RETENTION_DAYS = number("FLEET_RETENTION_DAYS", 30)
#: The phones, chats and mailboxes that get [alerts](../how-to/alerts.md). Those that are kept need no restart.
FLEET_ALERT_URLS = environment.urls_in(os.environ.get("FLEET_ALERT_URLS", ""))
#: A program that gets them.
FLEET_WEBHOOK_URL = web_url("FLEET_WEBHOOK_URL")
#: The key that signs them.
FLEET_WEBHOOK_SECRET = setting("FLEET_WEBHOOK_SECRET")
if FLEET_WEBHOOK_URL and not FLEET_WEBHOOK_SECRET:
    raise bad_setting("FLEET_WEBHOOK_URL needs FLEET_WEBHOOK_SECRET, to sign with.")
#: Signs browser sessions. By default one is made in `FLEET_HOME`.
FLEET_SECRET_KEY = setting("FLEET_SECRET_KEY")

make_private()
# Made at its first use, so that a command that signs nothing leaves no key behind.
SECRET_KEY = FLEET_SECRET_KEY or SimpleLazyObject(stored_secret)
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
ALLOWED_HOSTS += [urlsplit(url).hostname or "" for url in (FLEET_URL, FLEET_PUBLIC_URL)]
CSRF_TRUSTED_ORIGINS = [FLEET_PUBLIC_URL]
# Cookies ignore ports, so two services on one machine need names of their own.
SESSION_COOKIE_NAME = f"fleet-{hashlib.sha256(FLEET_PUBLIC_URL.encode()).hexdigest()[:8]}"
if FLEET_PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = True
    CSRF_COOKIE_SECURE = True
    SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|api/)"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    SECURE_HSTS_PRELOAD = True

DATABASES = {
    "default": postgresql(DATABASE_URL) if DATABASE_URL else sqlite(FLEET_HOME / SQLITE_FILE)
}
DATABASES["default"]["CONN_MAX_AGE"] = None
if os.environ.get("FLEET_BACKUP_FILE"):  # set by `fleet backup` and `fleet restore`
    DATABASES["backup"] = sqlite(os.environ["FLEET_BACKUP_FILE"])
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 20_000},
    },
    "html": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "LOCATION": "html"},
}

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "fleet",
    "adepts",
    "handoffs",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.common.CommonMiddleware",
    "fleet.web.middleware.api_middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "fleet.web.pages.content_security_policy",
    "fleet.web.outages.StorageFailureMiddleware",
]
ROOT_URLCONF = "fleet.config.urls"
WSGI_APPLICATION = "fleet.config.wsgi.application"
# Room for JSON and form escapes, in a snapshot or in the longest prompt that is kept
DATA_UPLOAD_MAX_MEMORY_SIZE = max(4 * FLEET_SNAPSHOT_BYTES, 8 * 1024 * 1024)

AUTH_USER_MODEL = "fleet.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "sign-in"
LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "board"

# The wheel keeps templates and static files inside the package; a checkout, beside it.
PACKAGE = Path(__file__).resolve().parent.parent
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["fleet.templatetags.fleet"],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
TIME_ZONE = "UTC"
USE_I18N = False

# There is no access log: a sign-in link is a secret, and a search is our users' text.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "fleet.logs.Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "filters": {"faults": {"()": "fleet.logs.OnlyFaults"}},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "django.request": {"filters": ["faults"]},
        "django.security.DisallowedHost": {"level": "CRITICAL"},
    },
}
