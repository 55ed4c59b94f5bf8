"""A Django project for gunicorn, whose workers are killed."""

import os

from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import connections, models
from django.test import Client
from django.urls import path

import writgate.django
from once.bank import UNLUCKY, django_database
from once.fate import Gate, fate
from python.rig import USER

settings.configure(
    DATABASES={"default": django_database(os.environ["BANK_DATABASE"])},
    INSTALLED_APPS=["writgate.django"],
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    SECRET_KEY="for tests",
)
application = get_wsgi_application()
call_command("migrate", verbosity=0)
connections.close_all()


class Credit(models.Model):
    note = models.TextField(primary_key=True)
    amount = models.IntegerField()

    class Meta:
        app_label = "bank"
        db_table = "credits"


gate = Gate("gate")


@gate.guard("credit", database=writgate.django.Database())
def credit(account: int, amount: int, note: str):
    Credit.objects.create(note=note, amount=amount)
    fate.reach("written")
    if amount == UNLUCKY:
        raise ValueError
    return {"note": note}


urlpatterns = [path("agent", writgate.django.view(gate, user=lambda _: USER))]

# A first request loads much that each worker would otherwise load again.
assert Client(HTTP_HOST="127.0.0.1").get("/agent?agent=support-agent").status_code == 200
connections.close_all()
