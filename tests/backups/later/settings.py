"""Stands for a later version of the workbench: this one, with one more migration."""

from mapping_workbench.settings import *  # noqa: F403
from mapping_workbench.settings import INSTALLED_APPS

INSTALLED_APPS += ["tests.backups.later"]
