from datetime import timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

# A worker reports every few seconds, so one that has been silent for this long is dead.
SILENCE = timedelta(seconds=60)


class WorkerQueue(models.TextChoices):
    PREDICT = "predict"  # what people wait for
    TRAIN = "train"  # long work, which must not delay that


class Job(models.Model):
    """The record of a piece of background work. A Celery message only wakes a worker to look at it."""

    class State(models.TextChoices):
        HELD = "held", "Waiting for other parts"
        QUEUED = "queued", "Waiting"
        RUNNING = "running", "Running"
        DONE = "done", "Done"
        FAILED = "failed", "Failed"

    kind = models.CharField(max_length=60)
    title = models.CharField(max_length=100)
    queue = models.CharField(max_length=10, choices=WorkerQueue)
    subject = models.CharField(max_length=60, blank=True, db_index=True)  # what a page finds it by: "upload:12"
    arguments = models.JSONField(default=dict)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")

    # Only for a part of another job: see parts.py.
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="parts")
    phase = models.PositiveSmallIntegerField(default=0)
    place = models.PositiveIntegerField(default=0)
    size = models.PositiveIntegerField(default=0)

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    attempts = models.PositiveIntegerField(default=0)
    stage = models.CharField(max_length=200, blank=True)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    message = models.TextField(blank=True)  # the outcome, or why it failed

    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)
    heartbeat_at = models.DateTimeField(default=timezone.now)  # while queued: when a worker was last woken

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["state", "kind"])]

    def __str__(self) -> str:
        return self.title

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE_STATES

    @property
    def seconds(self) -> float | None:
        return (self.finished_at - self.started_at).total_seconds() if self.started_at and self.finished_at else None

    @property
    def lacks_worker(self) -> bool:
        return self.is_active and self.queue in Worker.unserved_queues()


ACTIVE_STATES = (Job.State.QUEUED, Job.State.RUNNING)
# Finished jobs that nobody asked for and no page looks up. There is one for every few decisions.
ROUTINE = models.Q(state=Job.State.DONE, subject="", created_by=None)


class Worker(models.Model):
    """When a queue last had a living worker."""

    queue = models.CharField(max_length=10, choices=WorkerQueue, primary_key=True)
    seen_at = models.DateTimeField()

    @classmethod
    def unserved_queues(cls) -> list[str]:
        served = set(cls.objects.filter(seen_at__gt=timezone.now() - SILENCE).values_list("queue", flat=True))
        return [queue for queue in WorkerQueue.values if queue not in served]
