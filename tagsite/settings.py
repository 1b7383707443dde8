"""Settings, all from the environment. docs/settings.md describes each variable."""

from pathlib import Path

import django_stubs_ext

from tagsite.config import connections, data_directory, environment, private_database
from tagsite.config.environment import env, get_integer, get_string

django_stubs_ext.monkeypatch()

PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

DEBUG = env.bool("TAGSITE_DEBUG", False)
SECRET_KEY = get_string("TAGSITE_SECRET_KEY") or data_directory.get_or_create_secret("secret-key")
PSEUDONYM_KEY = get_string("TAGSITE_PSEUDONYM_KEY") or data_directory.get_or_create_secret(
    "pseudonym-key"
)
MAX_UPLOAD_BYTES = get_integer("TAGSITE_MAX_UPLOAD_MB", 2048) * 2**20
DRAFT_DAYS = 30
LOG_RETENTION_DAYS = get_integer("TAGSITE_LOG_RETENTION_DAYS", None)

INSTALLED_APPS = [
    # First, so that it renames a renamed model's permissions before `ensure_group` creates them.
    "django.contrib.auth",
    "tagsite.accounts",
    "tagsite.catalog",
    "tagsite.apikeys",
    "tagsite.embeddings",
    "tagsite.suggestions",
    "tagsite.research",
    "tagsite.moderation",
    "tagsite.api",
    "tagsite.web",
    "tagsite.simulation",
    "tagsite.deployment",
    "tagsite.local",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "tagsite.deployment.monitoring.monitor",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "tagsite.api.cors.allow_keyed_requests",
    "tagsite.web.middleware.limit_body_size",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]
ROOT_URLCONF = "tagsite.urls"
WSGI_APPLICATION = "tagsite.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "tagsite.web.context_processors.get_site_context",
            ]
        },
    }
]
TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
LOCALE_PATHS = [PACKAGE / "locale"]
LANGUAGES = [("en", "English")]

# Storage

DATABASES = {"default": connections.get_database_settings()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
HAS_PRIVATE_DATABASE = private_database.is_in_use()
# In the database, so that the sign-in throttle holds across hosts and needs no other service.
CACHES: dict[str, dict[str, object]] = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "django_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
# Only a cache that every web process shares may hold sessions, or signing out would miss some.
if HAS_PRIVATE_DATABASE:
    SESSION_ENGINE = "django.contrib.sessions.backends.cached_db"
    SESSION_CACHE_ALIAS = "sessions"
    CACHES["sessions"] = {
        "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
        "LOCATION": data_directory.ensure_directory() / "cache" / "sessions",
        "VERSION": 2,  # Version 1 entries name an authentication backend that no longer exists.
    }
STORAGES = {
    "default": {
        "BACKEND": "tagsite.core.storage.DurableStorage",
        "OPTIONS": {"location": data_directory.ensure_directory() / "files"},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if STORAGE_URL := get_string("TAGSITE_STORAGE_URL"):
    STORAGES["default"] = environment.get_s3_settings(STORAGE_URL)
SNAPSHOT_COPIES = data_directory.ensure_directory() / "copies"
FILE_UPLOAD_TEMP_DIR = data_directory.ensure_spool_directory()
FILE_UPLOAD_PERMISSIONS = 0o600
DATA_UPLOAD_MAX_MEMORY_SIZE = 2 * 2**20
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

# Accounts

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "upload"
ACCOUNT_LOGIN_METHODS = {"username", "email"}
ACCOUNT_SIGNUP_FIELDS = ["username*", "email", "password1*", "password2*"]
ACCOUNT_SIGNUP_FORM_CLASS = "tagsite.accounts.forms.ResearchChoiceForm"
ACCOUNT_ADAPTER = "tagsite.accounts.adapter.AccountAdapter"
ACCOUNT_FORMS = {"add_email": "tagsite.accounts.email_forms.ChangeEmailForm"}
ACCOUNT_CHANGE_EMAIL = True
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Tagsite] "
SENDS_EMAIL = bool(get_string("EMAIL_URL"))
ACCOUNT_EMAIL_VERIFICATION = "optional" if SENDS_EMAIL else "none"
DEFAULT_FROM_EMAIL = get_string("TAGSITE_FROM_EMAIL", "tagsite@localhost")
MAILERS = {"default": environment.get_mailer_settings(get_string("EMAIL_URL"))}

# Security

ALLOWED_HOSTS = env.list("TAGSITE_HOSTS", default=[]) or ["localhost", "127.0.0.1", "[::1]"]
if ADDRESS := environment.parse_public_url(get_string("TAGSITE_URL")):
    ALLOWED_HOSTS.append(ADDRESS.host)
    CSRF_TRUSTED_ORIGINS = [ADDRESS.origin]
if IS_HTTPS := bool(ADDRESS and ADDRESS.is_https):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains, and preloading, would bind other sites: both are for the domain's owner.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
    if not SENDS_EMAIL:
        SILENCED_SYSTEM_CHECKS.append("mail.E001")  # Then no page offers to send any.
# HTTPS ends at a proxy, so such a site has at least one.
PROXIES = ALLAUTH_TRUSTED_PROXY_COUNT = get_integer("TAGSITE_PROXIES", int(IS_HTTPS), least=0)
CSRF_FAILURE_VIEW = "tagsite.web.views.errors.reject_stale_form"
SECURE_CSP = {
    "default-src": ["'self'"],
    "img-src": ["'self'", "blob:", "data:"],
    "media-src": ["'self'", "blob:"],
    "object-src": ["'none'"],
    "base-uri": ["'none'"],
    "form-action": ["'self'"],
    "frame-ancestors": ["'none'"],
}

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "tagsite.api.authentication.KeyAuthentication",
        "tagsite.api.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["tagsite.api.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["tagsite.api.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "tagsite.api.schema.AutoSchema",
    "DEFAULT_THROTTLE_CLASSES": ["tagsite.api.throttling.PerMinuteThrottle"],
    "EXCEPTION_HANDLER": "tagsite.api.exceptions.handle_exception",
    "NUM_PROXIES": PROXIES,
}
ANONYMOUS_REQUESTS_PER_MINUTE = get_integer("TAGSITE_ANONYMOUS_RATE", 600)
SIGNED_IN_REQUESTS_PER_MINUTE = get_integer("TAGSITE_SIGNED_IN_RATE", 3000)
KEY_REQUESTS_PER_MINUTE = get_integer("TAGSITE_KEY_RATE", 30_000)
SPECTACULAR_SETTINGS = {
    "TITLE": "Tagsite API",
    "DESCRIPTION": "Tag suggestions, completion, resources and the accept/reject log.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    # Its deep links are links inside buttons, which screen readers cannot use.
    "SWAGGER_UI_SETTINGS": {"deepLinking": False},
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": f"{STATIC_URL}site/icon.svg",
}

# Background work

CELERY_BROKER_URL, CELERY_BROKER_TRANSPORT, CELERY_BROKER_TRANSPORT_OPTIONS = (
    connections.get_broker()
)
# pgmq cannot route replies to control commands, and the control queue, which is named after the
# host, can exceed its limit of 47 characters.
CELERY_WORKER_ENABLE_REMOTE_CONTROL = not CELERY_BROKER_URL.startswith("pgmq:")
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# With the default queue, each of a process's broker connections is a database connection.
CELERY_BROKER_POOL_LIMIT = 2
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
# A busy worker must not hoard rebuilds that an idle one could start.
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
REBUILD_CHECK_SECONDS = get_integer("TAGSITE_REBUILD_CHECK_SECONDS", 60)
CELERY_BEAT_SCHEDULE = {
    "check-recommenders": {
        "task": "tagsite.suggestions.tasks.check_recommenders",
        "schedule": REBUILD_CHECK_SECONDS,
        "options": {"expires": max(REBUILD_CHECK_SECONDS, 60)},
    },
    "queue-pending-uploads": {
        "task": "tagsite.catalog.tasks.queue_pending_uploads",
        "schedule": 60,
        "options": {"expires": 60},
    },
    "check-import-jobs": {
        "task": "tagsite.catalog.tasks.check_import_jobs",
        "schedule": 60,
        "options": {"expires": 60},
    },
    "check-embeddings": {
        "task": "tagsite.embeddings.tasks.check_embeddings",
        "schedule": 60,
        "options": {"expires": 60},
    },
    "clear-sessions": {"task": "tagsite.deployment.tasks.clear_sessions", "schedule": 3600},
    "expire-drafts": {"task": "tagsite.web.tasks.expire_drafts", "schedule": 3600},
    "refresh-reviews": {"task": "tagsite.moderation.tasks.refresh_reviews", "schedule": 600},
    "refresh-summaries": {"task": "tagsite.research.tasks.refresh_summaries", "schedule": 300},
    "run-replays": {"task": "tagsite.research.tasks.run_replays", "schedule": 300},
    "apply-retention": {"task": "tagsite.research.tasks.apply_retention", "schedule": 3600},
}

# Monitoring

LOGGING = environment.get_logging_settings(
    get_string("TAGSITE_LOG_FORMAT", "plain"),
    get_string("TAGSITE_LOG_LEVEL", "warning").upper(),
)
METRICS_DIRECTORY = data_directory.ensure_directory() / "metrics"
if METRICS_TOKEN := get_string("TAGSITE_METRICS_TOKEN"):
    environment.require_modules("TAGSITE_METRICS_TOKEN", "prometheus_client")
