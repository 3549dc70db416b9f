from django.conf import settings
from django.db import models

from catalogs.models import Action, LoincRelease, Site, SourceTerm
from predictions.engine.house_rules.rule import AXIS_NAMES, Axis, Rule, Scope
from predictions.engine.records import LANE_NAMES, Reason

CURRENT = models.Q(superseded_at__isnull=True)


class Policy(models.Model):
    """What an admin has chosen for the whole installation. There is one row."""

    target_precision = models.FloatField(default=0.99)

    @classmethod
    def get(cls) -> "Policy":
        return cls.objects.first() or cls(pk=1)

    @classmethod
    def lock(cls) -> None:
        """Wait until no other transaction is changing findings or the live model."""
        cls.objects.select_for_update().get_or_create(pk=1)


class ModelVersionQuerySet(models.QuerySet["ModelVersion"]):
    def live(self) -> "ModelVersion | None":
        """None until a model is trained; suggestions then come from the shipped ranker and precedent alone."""
        return self.filter(state=ModelVersion.State.LIVE).first()


class ModelVersion(models.Model):
    class State(models.TextChoices):
        LIVE = "live", "Live"
        HELD_BACK = "held_back", "Held back"
        RETIRED = "retired", "Retired"
        UNREADABLE = "unreadable", "Unreadable"

    state = models.CharField(max_length=10, choices=State)
    file = models.FileField(upload_to="models/", blank=True)  # only recent versions keep theirs
    release = models.ForeignKey(LoincRelease, models.PROTECT, related_name="+")
    history_at = models.DateTimeField()  # when its mappings were read
    report = models.JSONField()  # predictions.engine.training.model.Report
    comparison = models.JSONField(null=True, blank=True)  # with the model that was live: engine.training.Comparison
    verdict = models.TextField()  # why it went live, or did not
    created_at = models.DateTimeField(auto_now_add=True)
    overruled_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")

    objects = ModelVersionQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(fields=["state"], condition=models.Q(state="live"), name="one_live_model")
        ]

    def __str__(self) -> str:
        return f"Model {self.pk}"


class PredictionQuerySet(models.QuerySet["Prediction"]):
    def current(self) -> "PredictionQuerySet":
        return self.filter(CURRENT)

    def of_open_rows(self) -> "PredictionQuerySet":
        return self.filter(source_term__is_visible=True, source_term__mapping=None)


class Prediction(models.Model):
    """A suggestion as it was shown. It is never edited: predicting again stores a new one and supersedes this."""

    source_term = models.ForeignKey(SourceTerm, models.PROTECT, related_name="predictions")
    model_version = models.ForeignKey(
        ModelVersion, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    suggestion = models.CharField(max_length=10, blank=True)  # a LOINC code or EXCLUDED; empty with no candidate
    confidence = models.FloatField()
    lane = models.CharField(max_length=10, choices=[(lane.value, name) for lane, name in LANE_NAMES.items()])
    reason = models.CharField(
        max_length=20, choices=[(reason.value, reason.replace("_", " ").capitalize()) for reason in Reason]
    )
    is_spot_check = models.BooleanField(default=False)  # ready, but sent to single review unmarked; never shown
    group_key = models.CharField(max_length=16)  # equal for rows that are the same test
    engine_version = models.BigIntegerField(null=True, blank=True)  # null for those of version 0.1.0
    history_at = models.DateTimeField()  # when the mappings that it knew were read
    created_at = models.DateTimeField()
    superseded_at = models.DateTimeField(null=True, blank=True)
    explanation = models.TextField()
    candidates = models.JSONField()  # [[code, probability], ...], best first
    votes = models.JSONField()  # {voter: code}; one that abstains is absent
    # These three are as in predictions.engine.records.Prediction.
    is_decided = models.BooleanField(default=False)
    house_rules = models.JSONField(default=list)
    before_rules = models.JSONField(default=list)
    opinion = models.JSONField(null=True, blank=True)  # a language model's, as weighed: second_opinions/heeding.py
    runner_up_conflicts = models.JSONField(null=True, blank=True)  # {code: why}: predicting/runners_up.py

    objects = PredictionQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source_term"], condition=CURRENT, name="one_current_prediction")
        ]
        indexes = [
            models.Index(fields=["group_key"], condition=CURRENT, name="predictions_by_group"),
            models.Index(fields=["superseded_at"], condition=~CURRENT, name="superseded_predictions"),
        ]


class StoredRule(models.Model):
    """The columns that hold a rule. See engine/house_rules/rule.py."""

    axis = models.CharField(max_length=10, choices=[(axis.value, name) for axis, name in AXIS_NAMES.items()])
    preferred = models.TextField(blank=True)
    panel = models.TextField(blank=True)
    specimen = models.TextField(blank=True)
    loinc_class = models.TextField(blank=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return str(self.rule)

    @property
    def rule(self) -> Rule:
        return Rule(Axis(self.axis), self.preferred, Scope(self.panel, self.specimen, self.loinc_class))

    @staticmethod
    def fields_of(rule: Rule) -> dict[str, str]:
        return {"axis": rule.axis.value, "preferred": rule.preferred, **rule.scope._asdict()}


class HouseRuleQuerySet(models.QuerySet["HouseRule"]):
    def in_force(self) -> "HouseRuleQuerySet":
        return self.filter(ended_at__isnull=True)


class HouseRule(StoredRule):
    """It is never edited: changing a rule ends it and makes another, so this table is also their history."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="house_rules")
    made_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    made_at = models.DateTimeField(auto_now_add=True)
    # Nobody, for one that a merge of sites ended.
    ended_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")
    ended_at = models.DateTimeField(null=True, blank=True)

    objects = HouseRuleQuerySet.as_manager()

    class Meta:
        ordering = ["id"]


class LeftOutRow(models.Model):
    """A row that someone unticked in the ready lane. It can only be decided singly, even after an undo."""

    source_term = models.OneToOneField(SourceTerm, models.CASCADE, primary_key=True, related_name="left_out")


class SpotCheck(models.Model):
    """How a ready suggestion came out in single review. See ready_lane/spot_checks.py."""

    source_term = models.OneToOneField(SourceTerm, models.CASCADE, related_name="+")
    confidence = models.FloatField()
    is_right = models.BooleanField()


class UnlearnedAction(models.Model):
    """A change of mappings that the suggestions for like rows do not reflect yet."""

    action = models.OneToOneField(Action, models.CASCADE, primary_key=True, related_name="+")


class Reweighing(models.Model):
    """Tells every process that keeps a history which mappings the audit has doubted or cleared, to read them again."""

    mapping_ids = models.JSONField()


class LanguageModel(models.Model):
    """The admin's settings for second opinions. There is one row."""

    is_on = models.BooleanField(default=False)
    address = models.CharField(max_length=500, blank=True)  # empty where questions and answers travel as files
    name = models.CharField(max_length=200, blank=True)
    monthly_budget = models.PositiveBigIntegerField(default=1_000_000)  # tokens
    timeout = models.PositiveIntegerField(default=120)  # seconds
    context_columns = models.JSONField(default=list)  # the headings of those that may be sent

    @classmethod
    def get(cls) -> "LanguageModel":
        return cls.objects.first() or cls(pk=1)

    @classmethod
    def lock(cls) -> None:
        """Wait until no other transaction is changing the settings or the opinions."""
        cls.objects.select_for_update().get_or_create(pk=1)


class LanguageModelKey(models.Model):
    """A table of its own, which backups leave out. The key is sent only to the address that it was given for."""

    address = models.CharField(max_length=500, primary_key=True)
    key = models.TextField()


class TokenUse(models.Model):
    month = models.CharField(max_length=7, primary_key=True)  # such as 2026-03
    tokens = models.PositiveBigIntegerField(default=0)


class SiteDescription(models.Model):
    """What a language model is told of a site, in place of its name."""

    site = models.OneToOneField(Site, models.CASCADE, primary_key=True, related_name="+")
    text = models.CharField(max_length=200)


class AskedQuestion(models.Model):
    """A question that was sent or downloaded, without its text. Once it is answered, it is the cache."""

    question_id = models.CharField(max_length=24)
    model_name = models.CharField(max_length=200)
    source_term = models.ForeignKey(SourceTerm, models.CASCADE, related_name="+")  # which stands for its like rows
    audited_code = models.CharField(max_length=10, blank=True)  # the row's, if the question is about a finding
    codes = models.JSONField()  # of the candidates, in their order
    is_follow_up = models.BooleanField()
    answer = models.JSONField(null=True, blank=True)  # engine.second_opinion.answers.SecondOpinion
    fault = models.TextField(blank=True)  # why the latest reply was no answer

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["question_id", "model_name", "source_term"], name="one_question_per_row")
        ]


class RowOpinion(models.Model):
    """A language model's latest opinion on a row. Each later prediction of the row weighs it afresh."""

    source_term = models.OneToOneField(SourceTerm, models.CASCADE, primary_key=True, related_name="+")
    model_name = models.CharField(max_length=200)
    audited_code = models.CharField(max_length=10, blank=True)
    choice = models.CharField(max_length=10, blank=True)  # a LOINC code or EXCLUDED; empty for "none of these"
    reason = models.TextField()
    question = models.TextField(blank=True)  # for the laboratory
    search = models.TextField(blank=True)  # its words, while the second question is still to be answered
    codes = models.JSONField()  # those that it chose among
    weight = models.FloatField(null=True, blank=True)  # at which its row was last sent to be predicted


class OpinionOutcome(models.Model):
    """How an opinion came out, when a person decided its row: engine.second_opinion.weighing.JudgedOpinion."""

    source_term = models.OneToOneField(SourceTerm, models.CASCADE, related_name="+")
    model_name = models.CharField(max_length=200)
    helped = models.BooleanField()
    hurt = models.BooleanField()
    chance_alone = models.FloatField()
    chance_with = models.FloatField()
