"""Everything follows from three environment variables: XAISTUDY_HOME, XAISTUDY_URL and DATABASE_URL."""

import re
import secrets
import warnings
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

env = environ.Env()
PACKAGE = Path(__file__).resolve().parent

XAISTUDY_HOME = Path(env.str("XAISTUDY_HOME", "") or "xaistudy-data").expanduser().resolve()
XAISTUDY_URL = (env.str("XAISTUDY_URL", "").strip() or "http://127.0.0.1:8000").rstrip("/")

_url = re.fullmatch(r"(?P<scheme>https?)://(?P<host>[\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?", XAISTUDY_URL.lower())
if not _url:
    raise ImproperlyConfigured(f"XAISTUDY_URL is {XAISTUDY_URL!r}; write it as https://study.example.org, with no path")

# Until the data folder exists the key is a throwaway. The command that creates the folder saves it there.
SECRET_KEY_FILE = XAISTUDY_HOME / "secret_key"
SECRET_KEY = (SECRET_KEY_FILE.is_file() and SECRET_KEY_FILE.read_text().strip()) or secrets.token_urlsafe(50)

DEBUG = False
ALLOWED_HOSTS = [_url["host"], "127.0.0.1", "localhost", "[::1]"]
CSRF_TRUSTED_ORIGINS = [XAISTUDY_URL]
# Keeps personal links out of Referer headers. With "no-referrer" browsers send `Origin: null`, which CSRF rejects.
SECURE_REFERRER_POLICY = "strict-origin"

DATABASES: dict[str, dict[str, Any]] = {
    "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": XAISTUDY_HOME / "db.sqlite3"}
}
if _database_url := env.str("DATABASE_URL", "").strip():
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):  # as it only warns of a missing scheme
            DATABASES["default"] = env.db_url_config(_database_url)
    except ValueError, UserWarning:  # their texts would quote the password
        raise ImproperlyConfigured(
            "DATABASE_URL is not of the form postgres://USER:PASSWORD@HOST/NAME; in a password, write / as %2F"
        ) from None
    if not DATABASES["default"]["ENGINE"].endswith(("sqlite3", "postgresql")):
        raise ImproperlyConfigured("DATABASE_URL names neither PostgreSQL nor SQLite; run `unset DATABASE_URL`")
DATABASES["default"] |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    # SQLite has no row locks, so every transaction takes the write lock at its start.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON",
    }
else:
    # A rating is acknowledged only once it is on disk, whatever the server's default. DATABASE_URL can override these.
    _options = {"connect_timeout": 5, "options": "-c synchronous_commit=on"}
    DATABASES["default"]["OPTIONS"] = _options | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "explainer",
    "study",
    "analysis",
    "xaistudy",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "xaistudy.security.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
if _url["scheme"] == "https":
    MIDDLEWARE.insert(0, "xaistudy.security.behind_tls_proxy")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = XAISTUDY_URL.partition("://")[2]
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    # These two ask for HSTS on every subdomain and in browsers' preload list, which binds sites that are not ours.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

ROOT_URLCONF = "xaistudy.urls"
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "console:studies"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 15}}
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel has the templates inside the package, a checkout beside it.
        "DIRS": [PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

USE_I18N = False  # participants' pages take their words from the study file
USE_TZ = True
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"redacting": {"class": "xaistudy.security.RedactingFormatter", "format": "%(asctime)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "redacting"}},
    "loggers": {"django": {"handlers": ["stderr"], "level": "ERROR", "propagate": False}},
}
