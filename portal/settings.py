"""All settings come from optional environment variables, which `docs/server.md` lists."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import django_stubs_ext
from csp.constants import NONE, SELF

from portal import environment as env

django_stubs_ext.monkeypatch()


HOME = Path(env.get_text("NEWSARENA_HOME") or "~/.newsarena").expanduser().resolve()
HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
SECRET_KEY = env.get_text("NEWSARENA_SECRET_KEY") or env.load_secret_key(HOME / "secret_key")
DEBUG = env.get_text("NEWSARENA_DEBUG") == "1"

# Data and the queue

SQLITE = {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "portal.sqlite3"}
DATABASES: dict[str, dict[str, Any]] = {
    "default": env.parse_variable(
        "DATABASE_URL", env.parse_database_url, SQLITE, "postgres://user:password@host/name"
    )
}
DATABASES["default"] |= {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
DATABASES["default"]["OPTIONS"] = (
    # A transaction that begins as a reader cannot wait for the write lock, so all begin as writers.
    {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": "PRAGMA journal_mode=WAL"}
    if "sqlite" in DATABASES["default"]["ENGINE"]
    else {"connect_timeout": 5, "tcp_user_timeout": 30_000}
) | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# The cache is in the database, so that all processes share rate limits without needing Redis.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "cache",
        "OPTIONS": {"MAX_ENTRIES": 20_000},
    }
}

REDIS_URL = env.parse_variable("REDIS_URL", env.parse_redis_url, "", "redis://host:6379/0")
LEASE_S = env.parse_variable("NEWSARENA_LEASE_S", env.parse_positive_int, 30, "whole seconds")
ROUND_RETRY_S = env.parse_variable("NEWSARENA_ROUND_RETRY_S", env.parse_positive_int, 300, "whole seconds")
HEARTBEAT_FILE = env.get_text("NEWSARENA_HEARTBEAT_FILE")

MEDIA_ROOT = HOME / "files"
S3_BUCKET = env.get_text("NEWSARENA_S3_BUCKET")
STORAGES = {
    "default": (
        {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": {"bucket_name": S3_BUCKET}}
        if S3_BUCKET
        else {"BACKEND": "django.core.files.storage.FileSystemStorage"}
    ),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
AWS_S3_FILE_OVERWRITE = False
AWS_S3_MAX_MEMORY_SIZE = 2**24  # The default buffers a whole download in memory.

# Inbound and outbound network access

PUBLIC_URL = env.parse_variable("NEWSARENA_PUBLIC_URL", env.parse_origin, "", "https://host, with no path")
HTTPS = PUBLIC_URL.startswith("https:")
PROXIES = env.parse_variable("NEWSARENA_PROXIES", int, int(HTTPS), "a count")
LISTENS_ON = env.get_text("NEWSARENA_LISTENS_ON")  # Set by `newsarena up`.
ONLY_THIS_MACHINE = env.is_loopback(LISTENS_ON) and not (PUBLIC_URL or PROXIES or REDIS_URL)

AGENT_NETWORKS: list[str] = env.parse_variable(
    "NEWSARENA_AGENT_NETWORKS", env.parse_networks, [], "10.1.0.0/16,10.2.0.7"
)
if ONLY_THIS_MACHINE:
    AGENT_NETWORKS += ["127.0.0.0/8", "::1/128"]

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS += [urlsplit(PUBLIC_URL).netloc.removesuffix(f":{urlsplit(PUBLIC_URL).port}")]
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
else:
    ALLOWED_HOSTS += [LISTENS_ON if env.is_loopback(LISTENS_ON) else "*"]

ALLAUTH_TRUSTED_PROXY_COUNT = NINJA_NUM_PROXIES = PROXIES
if HTTPS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_REDIRECT_EXEMPT = ["^health$"]
    SECURE_HSTS_SECONDS = 365 * 86_400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

# Only an admin, who uploads logs, may send more than the first limit.
DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
MAX_UPLOAD_BYTES = (
    env.parse_variable("NEWSARENA_MAX_UPLOAD_MB", env.parse_positive_int, 4096, "whole MB") << 20
)
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

# Accounts: a name and a password, with no mail server

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
ACCOUNT_LOGIN_METHODS = {"username"}
ACCOUNT_SIGNUP_FIELDS = ["username*", "password1*", "password2*"]
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_RATE_LIMITS = {"signup": "10/m/ip,60/h/ip", "agent_check": "10/m/user,30/m/ip"}
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "teams:mine"

# The site

INSTALLED_APPS = [
    "portal.teams",
    "portal.agents",
    "portal.datasets",
    "portal.campaigns",
    "portal.runs",
    "portal",  # Its templates override those of the apps below.
    "portal.views",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "django_filters",
    "django_htmx",
    "ninja",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "portal.views.middleware.refuse_unknown_proxy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "portal.views.middleware.limit_size",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "portal.views.idempotency.IdempotentFormMiddleware",
]
ROOT_URLCONF = "portal.urls"
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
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
TIME_ZONE = env.parse_variable("NEWSARENA_TIME_ZONE", ZoneInfo, ZoneInfo("UTC"), "Europe/Berlin").key
USE_I18N = False

# Static files are served from their installed location, so `collectstatic` is not needed.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"portal": {"level": "INFO"}, "django": {"handlers": [], "level": "ERROR"}},
}
