from django import template

from mapping_workbench.jobs.services import may_retry

register = template.Library()
register.filter(may_retry)
