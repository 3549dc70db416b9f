import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalogs", "0001_initial"),
        ("predictions", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Assignment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "assignee",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "source_term",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="assignment", to="catalogs.sourceterm"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                ("group_key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("expires_at", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("accepted", "Accepted the suggestion"),
                            ("picked", "Picked another candidate"),
                            ("searched", "Found another code"),
                            ("excluded", "Excluded the row"),
                        ],
                        max_length=10,
                    ),
                ),
                ("overruled", models.TextField(blank=True)),
                (
                    "change",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decision",
                        to="catalogs.mappingchange",
                    ),
                ),
                (
                    "prediction",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to="predictions.prediction",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Inconsistency",
            fields=[
                ("group_key", models.CharField(max_length=16, primary_key=True, serialize=False)),
                ("volume", models.PositiveBigIntegerField()),
                ("is_doubted", models.BooleanField()),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="catalogs.site"
                    ),
                ),
            ],
            options={
                "ordering": ["-is_doubted", "-volume", "group_key"],
            },
        ),
        migrations.CreateModel(
            name="Ruling",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "answers",
                    models.CharField(
                        choices=[
                            ("release", "LOINC has changed"),
                            ("status", "Code unfit for use"),
                            ("conflict", "A check conflicts"),
                            ("inconsistent", "Identical rows differ"),
                            ("values", "Unusual result values"),
                            ("disagreement", "The models disagree"),
                            ("none", "No objection"),
                        ],
                        max_length=20,
                    ),
                ),
                ("overruled", models.TextField(blank=True)),
                (
                    "change",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="ruling", to="catalogs.mappingchange"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sample",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "population",
                    models.CharField(
                        choices=[("all", "All mappings"), ("disputed", "Mappings that the models dispute")],
                        max_length=10,
                    ),
                ),
                ("per_stratum", models.PositiveIntegerField()),
                ("seed", models.PositiveIntegerField()),
                (
                    "stage",
                    models.CharField(
                        choices=[("judging", "Being judged"), ("reconciling", "Being reconciled"), ("done", "Done")],
                        default="judging",
                        max_length=12,
                    ),
                ),
                ("drawn_at", models.DateTimeField(auto_now_add=True)),
                (
                    "drawn_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "first_reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "release",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="catalogs.loincrelease"
                    ),
                ),
                (
                    "second_reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalogs.site",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="SampleItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("original", models.CharField(max_length=10)),
                ("predicted", models.CharField(blank=True, max_length=10)),
                ("volume", models.PositiveBigIntegerField()),
                (
                    "half",
                    models.CharField(
                        choices=[
                            ("top", "Top half of volume"),
                            ("bottom", "Bottom half of volume"),
                            ("unknown", "No counts"),
                        ],
                        max_length=10,
                    ),
                ),
                ("stratum_size", models.PositiveIntegerField()),
                ("stratum_volume", models.PositiveBigIntegerField()),
                (
                    "first",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("concordant_correct", "Concordant, correct"),
                            ("concordant_incorrect", "Concordant, incorrect"),
                            ("original_correct", "Discordant, original correct"),
                            ("predicted_correct", "Discordant, predicted correct"),
                            ("neither_correct", "Discordant, neither correct"),
                            ("uncovered_synonymous", "No LOINC coverage, code synonymous"),
                            ("uncovered_incorrect", "No LOINC coverage, code incorrect"),
                            ("insufficient", "Insufficient or conflicting information"),
                        ],
                        max_length=30,
                    ),
                ),
                (
                    "second",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("concordant_correct", "Concordant, correct"),
                            ("concordant_incorrect", "Concordant, incorrect"),
                            ("original_correct", "Discordant, original correct"),
                            ("predicted_correct", "Discordant, predicted correct"),
                            ("neither_correct", "Discordant, neither correct"),
                            ("uncovered_synonymous", "No LOINC coverage, code synonymous"),
                            ("uncovered_incorrect", "No LOINC coverage, code incorrect"),
                            ("insufficient", "Insufficient or conflicting information"),
                        ],
                        max_length=30,
                    ),
                ),
                (
                    "agreed",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("concordant_correct", "Concordant, correct"),
                            ("concordant_incorrect", "Concordant, incorrect"),
                            ("original_correct", "Discordant, original correct"),
                            ("predicted_correct", "Discordant, predicted correct"),
                            ("neither_correct", "Discordant, neither correct"),
                            ("uncovered_synonymous", "No LOINC coverage, code synonymous"),
                            ("uncovered_incorrect", "No LOINC coverage, code incorrect"),
                            ("insufficient", "Insufficient or conflicting information"),
                        ],
                        max_length=30,
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="review.sample",
                    ),
                ),
                (
                    "source_term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="catalogs.sourceterm"
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Switch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "previous",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="catalogs.loincrelease"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                (
                    "source_term",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="finding",
                        serialize=False,
                        to="catalogs.sourceterm",
                    ),
                ),
                ("is_raised", models.BooleanField()),
                ("risk", models.FloatField()),
                ("priority", models.FloatField()),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("release", "LOINC has changed"),
                            ("status", "Code unfit for use"),
                            ("conflict", "A check conflicts"),
                            ("inconsistent", "Identical rows differ"),
                            ("values", "Unusual result values"),
                            ("disagreement", "The models disagree"),
                            ("none", "No objection"),
                        ],
                        max_length=20,
                    ),
                ),
                ("suggestion", models.CharField(blank=True, max_length=10)),
                ("group_key", models.CharField(db_index=True, max_length=16)),
                ("audited_at", models.DateTimeField()),
                ("explanation", models.TextField()),
                ("candidates", models.JSONField()),
                (
                    "mapping",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="catalogs.mapping",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("is_raised", True)), fields=["-priority"], name="raised_findings")
                ],
            },
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("comment", "Comment"),
                            ("flag", "Flagged"),
                            ("question", "Asked the lab"),
                            ("skip", "Skipped"),
                        ],
                        max_length=10,
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("answer", models.TextField(blank=True)),
                ("resolved_at", models.DateTimeField(blank=True, null=True)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "resolved_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("rows", models.ManyToManyField(related_name="notes", to="catalogs.sourceterm")),
                (
                    "source_term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="catalogs.sourceterm"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "indexes": [
                    models.Index(condition=models.Q(("resolved_at__isnull", True)), fields=["kind"], name="open_notes")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="sample",
            constraint=models.CheckConstraint(
                condition=models.Q(("first_reviewer", models.F("second_reviewer")), _negated=True), name="two_reviewers"
            ),
        ),
        migrations.AddConstraint(
            model_name="sampleitem",
            constraint=models.UniqueConstraint(fields=("sample", "number"), name="one_item_per_number"),
        ),
    ]
