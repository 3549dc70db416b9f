from celery import Celery

app = Celery("mapping_workbench")
app.config_from_object("django.conf:settings", namespace="CELERY")
