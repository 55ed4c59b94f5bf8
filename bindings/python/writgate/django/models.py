from django.db import models


class Marker(models.Model):
    """A write that committed, or with no result a fence. Only Writgate changes these rows."""

    request = models.TextField(primary_key=True)
    attempt = models.BigIntegerField()
    result = models.TextField(null=True)

    class Meta:
        db_table = "writgate_markers"
        default_permissions = ()
