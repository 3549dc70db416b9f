"""The jobs of review. The engine is imported only when one runs."""

from catalogs.progress import Progress
from mapping_workbench.jobs.models import Queue
from mapping_workbench.jobs.registry import job_kind
from review.qa.schedule import AUDIT


@job_kind(AUDIT, title="Auditing mappings", queue=Queue.TRAIN)
def audit(progress: Progress) -> str:
    from review.qa.auditing import audit_mappings

    judged, raised = audit_mappings(progress)
    return f"Audited {judged:,} mapping{'s' * (judged != 1)}, with {raised:,} finding{'s' * (raised != 1)}."
