"""Django's settings. None has to be given; docs/running.md lists those that can be."""

import warnings
from datetime import timedelta
from pathlib import Path
from typing import Any

import environ

from volcano_web.environment import data_dir, secret_key, setting

ROOT = Path(__file__).resolve().parent.parent
_PAGES = ROOT / "volcano_web" if (ROOT / "volcano_web/templates").is_dir() else ROOT  # In a wheel, or not.
FRONTEND_BUILD = _PAGES / "frontend/dist"

SECRET_KEY = secret_key()
PUBLIC_URL = setting("PUBLIC_URL").rstrip("/")
JOB_RETENTION = timedelta(days=float(setting("RETENTION_DAYS") or 30))
AUDIT_RETENTION = timedelta(days=float(setting("AUDIT_RETENTION_DAYS") or 5 * 365))


# Nothing is served without credentials, and no link is built from a Host header that a stranger sent.
ALLOWED_HOSTS = ["*"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https:")
SESSION_COOKIE_NAME = "volcano_web_session"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "knox",
    "apps.tenants",
    "apps.queues",
    "apps.quotas",
    "apps.reports",
    "apps.jobs",
    "apps.notifications",
    "apps.simulations",
    "apps.submissions",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    # Last, because it is synchronous: all the above then share one hop to a thread instead of two each.
    "whitenoise.middleware.WhiteNoiseMiddleware",
]

ROOT_URLCONF = "volcano_web.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_PAGES / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
            ]
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [FRONTEND_BUILD] if FRONTEND_BUILD.is_dir() else []
WHITENOISE_USE_FINDERS = WHITENOISE_AUTOREFRESH = True  # Served from where they are built.
WHITENOISE_IMMUTABLE_FILE_TEST = r"^/static/assets/"
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")


def _database() -> dict[str, Any]:
    url = setting("DATABASE_URL")
    database: dict[str, Any] = (
        environ.Env.db_url_config(url)
        if url
        else {"ENGINE": "django.db.backends.sqlite3", "NAME": data_dir() / "volcano-web.sqlite3"}
    )
    options: dict[str, Any]
    if database["ENGINE"] == "django.db.backends.sqlite3":
        # A deferred transaction that turns to writing fails at once instead of waiting for the lock.
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"
        options = {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": pragmas}
    else:
        # Under ASGI each request has a thread of its own; only a pool bounds their connections.
        # Left to itself it doubles its pause between tries, and is minutes late after a long outage.
        pool = {"min_size": 2, "max_size": 12, "timeout": 5, "reconnect_timeout": 3}
        # A server that vanishes without closing its connections would hold each thread for hours.
        liveness = {"keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 20_000}
        options = {"pool": pool, "connect_timeout": 5, **liveness}
        database["ENGINE"] = "volcano_web.postgresql"
    return database | {"OPTIONS": options | database.get("OPTIONS", {})}


DATABASES = {"default": _database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
# Counts failed sign-ins. In the database, so that replicas share it and signing in does not need Redis.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [setting("REDIS_URL")]},
    }
    if setting("REDIS_URL")
    else {"BACKEND": "channels.layers.InMemoryChannelLayer"}
}

SENDS_EMAIL = bool(setting("EMAIL_URL"))
if SENDS_EMAIL:
    vars().update(environ.Env.email_url_config(setting("EMAIL_URL")))
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = setting("EMAIL_FROM")
EMAIL_DOMAINS = (
    (setting("EMAIL_DOMAINS") or DEFAULT_FROM_EMAIL.rpartition("@")[2]).lower().replace(",", " ").split()
)

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"
ACCOUNT_ADAPTER = "apps.tenants.sign_in.AccountAdapter"
ACCOUNT_FORMS = {"change_password": "apps.tenants.sign_in.ChangePasswordForm"}
ACCOUNT_RATE_LIMITS = {"login": "30/m/ip", "login_failed": "10/m/ip,5/5m/key"}
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
PASSWORD_RESET_TIMEOUT = 24 * 3600  # How long a sign-in link works.

REQUESTS_PER_SECOND, REQUEST_BURST = 100, 5000  # For each user.
REDIS_URL = setting("REDIS_URL")
OIDC_ISSUER = setting("OIDC_ISSUER").rstrip("/")
OIDC_NAME = setting("OIDC_NAME") or "single sign-on"
OIDC_USERNAME_CLAIM = setting("OIDC_USERNAME_CLAIM") or "preferred_username"
OIDC_GROUPS_CLAIM = setting("OIDC_GROUPS_CLAIM") or "groups"
OIDC_ADMIN_GROUPS = [name.strip() for name in setting("OIDC_ADMIN_GROUPS").split(",") if name.strip()]
SOCIALACCOUNT_ADAPTER = "apps.tenants.oidc.SocialAccountAdapter"
SOCIALACCOUNT_PROVIDERS = {
    "openid_connect": {
        "provider_class": "apps.tenants.oidc.Provider",
        "APP": {
            "provider_id": "oidc",
            "client_id": setting("OIDC_CLIENT_ID"),
            "secret": setting("OIDC_CLIENT_SECRET"),
            "settings": {
                "server_url": OIDC_ISSUER,
                "oauth_pkce_enabled": True,
                "scope": ["openid", *(setting("OIDC_SCOPES") or "profile email").replace(",", " ").split()],
            },
        },
    }
}

KNOX_TOKEN_MODEL = "knox.AuthToken"
REST_KNOX = {"AUTH_HEADER_PREFIX": "Bearer"}
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "apps.tenants.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_THROTTLE_CLASSES": ["apps.common.throttling.CallerThrottle"],
    "DEFAULT_PARSER_CLASSES": ["apps.common.formats.DocumentParser"],
    "DEFAULT_RENDERER_CLASSES": ["apps.common.formats.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "apps.common.formats.AnyContentType",
    "DEFAULT_PAGINATION_CLASS": "apps.common.formats.Pagination",
    "DEFAULT_SCHEMA_CLASS": "apps.common.schema.AutoSchema",
    "EXCEPTION_HANDLER": "apps.common.errors.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Volcano Web",
    "DESCRIPTION": "Queues, quotas, jobs and tenants. Bodies are JSON or YAML.",
    "VERSION": "v1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "apps.common.schema.add_structs",
    ],
}

LOGGING_CONFIG = None  # `up` sets up logging before Django is loaded.
USE_I18N = False
TIME_ZONE = "UTC"
