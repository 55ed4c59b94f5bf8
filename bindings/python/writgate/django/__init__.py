"""Guards a Django project's writes. Add "writgate.django" to INSTALLED_APPS, and migrate."""

from writgate.django._database import Database
from writgate.django._view import view

__all__ = ["Database", "view"]
