from mapping_workbench.celery import app
from mapping_workbench.jobs.runner import run_job
from mapping_workbench.jobs.services import RUN_TASK

app.task(name=RUN_TASK)(run_job)
