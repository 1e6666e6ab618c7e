"""Django's own admin site with a few made-up records, afresh at each start.

ADMIN_PASSWORD=... python app.py PORT [broken]

A broken one says that it has saved a new group, and has not.
"""

import os
import secrets
import sys
import tempfile
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command

APPS = "admin auth contenttypes sessions messages staticfiles sites redirects flatpages"
MIDDLEWARE = (
    "contrib.sessions.middleware.SessionMiddleware",
    "middleware.csrf.CsrfViewMiddleware",
    "contrib.auth.middleware.AuthenticationMiddleware",
    "contrib.messages.middleware.MessageMiddleware",
)
CONTEXT = (
    "template.context_processors.request",
    "contrib.auth.context_processors.auth",
    "contrib.messages.context_processors.messages",
)
urlpatterns = []


def configure(folder):
    settings.configure(
        DEBUG=True,
        SECRET_KEY=secrets.token_hex(),
        ROOT_URLCONF=__name__,
        STATIC_URL="/static/",
        SITE_ID=1,
        INSTALLED_APPS=[f"django.contrib.{each}" for each in APPS.split()],
        MIDDLEWARE=[f"django.{each}" for each in MIDDLEWARE],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "db"}},
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": [f"django.{each}" for each in CONTEXT]},
            }
        ],
    )
    django.setup()
    call_command("migrate", verbosity=0)


def fill(broken):
    from django.contrib import admin
    from django.contrib.auth.models import Group, User
    from django.contrib.redirects.models import Redirect
    from django.contrib.sites.models import Site
    from django.db.models.signals import post_save
    from django.urls import path

    urlpatterns.append(path("admin/", admin.site.urls))
    User.objects.create_superuser("admin", password=os.environ["ADMIN_PASSWORD"])
    for name in ("billing", "kiosk", "reporting", "warehouse"):
        User.objects.create_user(name, f"{name}@example.com")
    for name in ("Editors", "Support"):
        Group.objects.create(name=name)
    Site.objects.create(domain="shop.example.com", name="Shop")
    Redirect.objects.create(site_id=1, old_path="/sale/", new_path="/offers/")

    def forget(instance, **_):
        Group.objects.filter(pk=instance.pk).delete()

    if broken:
        post_save.connect(forget, Group, weak=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        configure(Path(folder))
        fill(broken="broken" in sys.argv)
        call_command("runserver", f"127.0.0.1:{sys.argv[1]}", use_reloader=False)
