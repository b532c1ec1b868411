"""Every setting comes from the environment. docs/reference.md lists them."""

import hashlib
import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url

from fleet.home import home, host_name, write_file

env = os.environ.get


def number(name: str, default: int) -> int:
    try:
        return int(env(name) or default)
    except ValueError:
        raise SystemExit(f"{name} must be a whole number, not {env(name)!r}.") from None


def stored_secret() -> str:
    if not (path := FLEET_HOME / "secret-key").exists():
        write_file(path, secrets.token_urlsafe(50))
    return path.read_text()


def sqlite(path: Path | str) -> dict[str, Any]:
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"
    options = {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": pragmas}
    return {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": options}


FLEET_HOME = home()
FLEET_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
FLEET_HOST = host_name()
FLEET_URL = (env("FLEET_URL") or env("FLEET_PUBLIC_URL") or "http://127.0.0.1:8765").rstrip("/")
FLEET_PUBLIC_URL = (env("FLEET_PUBLIC_URL") or FLEET_URL).rstrip("/")
REDIS_URL = env("REDIS_URL", "")

FLEET_SNAPSHOT_BYTES = number("FLEET_SNAPSHOT_BYTES", 1024 * 1024)
FLEET_SEND_BYTES = number("FLEET_SEND_BYTES", 64 * 1024)
FLEET_REQUESTS_PER_MINUTE = number("FLEET_REQUESTS_PER_MINUTE", 600)
FLEET_SNAPSHOT_AGE_SECONDS = number("FLEET_SNAPSHOT_AGE_SECONDS", 300)
FLEET_SEND_EXPIRY_SECONDS = number("FLEET_SEND_EXPIRY_SECONDS", 3600)
FLEET_EVIDENCE_SECONDS = number("FLEET_EVIDENCE_SECONDS", 10)
FLEET_HOOK_MILLISECONDS = number("FLEET_HOOK_MILLISECONDS", 650)
FLEET_HANDOFF_STEP_SECONDS = number("FLEET_HANDOFF_STEP_SECONDS", 900)
FLEET_WORKER_LOST_SECONDS = number("FLEET_WORKER_LOST_SECONDS", 15)
FLEET_AUTOPILOT_AT_ONCE = number("FLEET_AUTOPILOT_AT_ONCE", 3)
FLEET_RETENTION_DAYS = number("FLEET_RETENTION_DAYS", 30)
FLEET_WEBHOOK_URL = env("FLEET_WEBHOOK_URL", "")
FLEET_WEBHOOK_SECRET = env("FLEET_WEBHOOK_SECRET", "")
if FLEET_WEBHOOK_URL and not FLEET_WEBHOOK_SECRET:
    raise SystemExit("FLEET_WEBHOOK_URL needs FLEET_WEBHOOK_SECRET, to sign with.")

SECRET_KEY = env("FLEET_SECRET_KEY") or stored_secret()
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
ALLOWED_HOSTS += [urlsplit(url).hostname or "" for url in (FLEET_URL, FLEET_PUBLIC_URL)]
CSRF_TRUSTED_ORIGINS = [FLEET_PUBLIC_URL]
# Cookies ignore ports, so two services on one machine need names of their own.
SESSION_COOKIE_NAME = f"fleet-{hashlib.sha256(FLEET_PUBLIC_URL.encode()).hexdigest()[:8]}"
if FLEET_PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|api/)"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

DATABASES: dict[str, Any] = {"default": sqlite(FLEET_HOME / "fleet.sqlite3")}
if database_url := env("DATABASE_URL"):
    DATABASES["default"] = dj_database_url.parse(database_url, conn_health_checks=True)
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
DATABASES["default"]["CONN_MAX_AGE"] = None
if backup_file := env("FLEET_BACKUP_FILE"):  # set by `fleet backup` and `fleet restore`
    DATABASES["backup"] = sqlite(backup_file)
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
    "fleet.api.middleware.api_middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "fleet.views.base.content_security_policy",
    "fleet.views.outages.StorageFailureMiddleware",
]
ROOT_URLCONF = "fleet.config.urls"
WSGI_APPLICATION = "fleet.config.wsgi.application"
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * FLEET_SNAPSHOT_BYTES  # room for JSON and form escapes

AUTH_USER_MODEL = "fleet.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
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
