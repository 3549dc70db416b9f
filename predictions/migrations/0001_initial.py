import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalogs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Policy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("target_precision", models.FloatField(default=0.99)),
            ],
        ),
        migrations.CreateModel(
            name="Prediction",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("suggestion", models.CharField(blank=True, max_length=10)),
                ("confidence", models.FloatField()),
                ("lane", models.CharField(choices=[("ready", "Ready"), ("triage", "Triage")], max_length=10)),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("unanimous", "Unanimous"),
                            ("no_candidate", "No candidate"),
                            ("excluded", "Excluded"),
                            ("conflict", "Conflict"),
                            ("disagreement", "Disagreement"),
                            ("few_voters", "Few voters"),
                            ("low_confidence", "Low confidence"),
                            ("unproven", "Unproven"),
                        ],
                        max_length=20,
                    ),
                ),
                ("group_key", models.CharField(max_length=16)),
                ("history_at", models.DateTimeField()),
                ("created_at", models.DateTimeField()),
                ("superseded_at", models.DateTimeField(blank=True, null=True)),
                ("explanation", models.TextField()),
                ("candidates", models.JSONField()),
                ("votes", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="UnlearnedAction",
            fields=[
                (
                    "action",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="catalogs.action",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("live", "Live"),
                            ("held_back", "Held back"),
                            ("retired", "Retired"),
                            ("unreadable", "Unreadable"),
                        ],
                        max_length=10,
                    ),
                ),
                ("file", models.FileField(blank=True, upload_to="models/")),
                ("history_at", models.DateTimeField()),
                ("report", models.JSONField()),
                ("comparison", models.JSONField(blank=True, null=True)),
                ("verdict", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "overruled_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "release",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="catalogs.loincrelease"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="QueuedRow",
            fields=[
                (
                    "prediction",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="predictions.prediction",
                    ),
                ),
                ("volume", models.PositiveBigIntegerField()),
                ("name", models.TextField()),
                ("search_text", models.TextField()),
                ("lane", models.CharField(max_length=10)),
                ("reason", models.CharField(max_length=20)),
                ("confidence", models.FloatField()),
                ("group_key", models.CharField(max_length=16)),
            ],
        ),
        migrations.AddField(
            model_name="prediction",
            name="model_version",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="predictions.modelversion",
            ),
        ),
        migrations.AddField(
            model_name="prediction",
            name="source_term",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="predictions", to="catalogs.sourceterm"
            ),
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "live")), fields=("state",), name="one_live_model"
            ),
        ),
        migrations.AddField(
            model_name="queuedrow",
            name="site",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="catalogs.site",
            ),
        ),
        migrations.AddField(
            model_name="queuedrow",
            name="source_term",
            field=models.OneToOneField(
                db_constraint=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="catalogs.sourceterm",
            ),
        ),
        migrations.AddField(
            model_name="queuedrow",
            name="upload",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="catalogs.upload",
            ),
        ),
        migrations.AddIndex(
            model_name="prediction",
            index=models.Index(
                condition=models.Q(("superseded_at__isnull", True)), fields=["group_key"], name="predictions_by_group"
            ),
        ),
        migrations.AddIndex(
            model_name="prediction",
            index=models.Index(
                condition=models.Q(("superseded_at__isnull", True), _negated=True),
                fields=["superseded_at"],
                name="superseded_predictions",
            ),
        ),
        migrations.AddConstraint(
            model_name="prediction",
            constraint=models.UniqueConstraint(
                condition=models.Q(("superseded_at__isnull", True)),
                fields=("source_term",),
                name="one_current_prediction",
            ),
        ),
        migrations.AddIndex(
            model_name="queuedrow",
            index=models.Index(
                fields=["lane", "-volume", "source_term", "prediction", "site", "reason", "confidence"],
                name="queue_by_volume",
            ),
        ),
        migrations.AddIndex(
            model_name="queuedrow",
            index=models.Index(
                fields=["lane", "reason", "-volume", "source_term", "prediction", "site", "confidence"],
                name="queue_by_reason",
            ),
        ),
        migrations.AddIndex(
            model_name="queuedrow",
            index=models.Index(
                fields=["lane", "-confidence", "-volume", "source_term", "prediction", "site", "reason"],
                name="queue_by_confidence",
            ),
        ),
        migrations.AddIndex(
            model_name="queuedrow",
            index=models.Index(
                fields=["lane", "confidence", "-volume", "source_term", "prediction", "site", "reason"],
                name="queue_by_doubt",
            ),
        ),
        migrations.AddIndex(
            model_name="queuedrow",
            index=models.Index(
                fields=["lane", "name", "-volume", "source_term", "prediction", "site", "reason", "confidence"],
                name="queue_by_name",
            ),
        ),
        migrations.AddIndex(
            model_name="queuedrow",
            index=models.Index(
                fields=["lane", "site", "-volume", "source_term", "prediction", "reason", "confidence"],
                name="queue_by_site",
            ),
        ),
        migrations.AddIndex(
            model_name="queuedrow",
            index=models.Index(
                fields=["lane", "-upload", "-volume", "source_term", "prediction", "site", "reason", "confidence"],
                name="queue_by_upload",
            ),
        ),
        migrations.AddIndex(
            model_name="queuedrow",
            index=models.Index(fields=["group_key", "source_term"], name="queue_by_group"),
        ),
    ]
