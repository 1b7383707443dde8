import os

TAGSITE_URL = os.getenv("HOST_TAGSITE_URL", "http://localhost:8000")
TAGSITE_PUBLIC_KEY = os.getenv("HOST_PUBLIC_KEY", "")
TAGSITE_SECRET_KEY = os.getenv("HOST_SECRET_KEY", "")

# The rest is a minimal Django site, for use on localhost only.
DEBUG = True
SECRET_KEY = "example"
ROOT_URLCONF = "photos.urls"
INSTALLED_APPS = ["django.contrib.contenttypes", "taggit", "photos"]
MIDDLEWARE = ["django.middleware.csrf.CsrfViewMiddleware"]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "photos.sqlite3"}}
