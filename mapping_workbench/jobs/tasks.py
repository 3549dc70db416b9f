from mapping_workbench.celery import app
from mapping_workbench.jobs.messages import RUN_TASK
from mapping_workbench.jobs.runner import take_turn

app.task(name=RUN_TASK)(take_turn)
