from django.apps import AppConfig


class WritgateConfig(AppConfig):
    name = "writgate.django"
    label = "writgate"
