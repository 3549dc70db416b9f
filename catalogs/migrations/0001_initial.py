import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="OmopConcept",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("concept_id", models.PositiveBigIntegerField(unique=True)),
                ("code", models.CharField(db_index=True, max_length=10)),
                ("is_standard", models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            name="Site",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "needs_approval",
                    models.BooleanField(
                        default=False, verbose_name="a second person approves each mapping before it is exported"
                    ),
                ),
                (
                    "panels_inherit",
                    models.BooleanField(
                        default=False, verbose_name="the local code, unit and specimen identify a test"
                    ),
                ),
            ],
            options={
                "ordering": [django.db.models.functions.text.Lower("name")],
            },
        ),
        migrations.CreateModel(
            name="Action",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("decide", "Decision"),
                            ("bulk", "Bulk accept"),
                            ("approve", "Approval"),
                            ("import", "Import"),
                            ("inherit", "Inheritance"),
                            ("withdraw", "Withdrawal"),
                            ("undo", "Undo"),
                        ],
                        max_length=10,
                    ),
                ),
                ("description", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("size", models.PositiveIntegerField(default=0)),
                (
                    "undoes",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="undone_by",
                        to="catalogs.action",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="actions", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="LoincRelease",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file", models.FileField(max_length=255, upload_to="loinc/")),
                ("file_name", models.CharField(max_length=255)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("version", models.CharField(blank=True, max_length=20)),
                ("term_count", models.PositiveIntegerField(default=0)),
                ("is_current", models.BooleanField(default=False)),
                ("loaded_at", models.DateTimeField(auto_now_add=True)),
                (
                    "loaded_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="LoincTerm",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("code", models.CharField(max_length=10)),
                ("component", models.TextField()),
                ("property", models.TextField()),
                ("time", models.TextField()),
                ("system", models.TextField()),
                ("scale", models.TextField()),
                ("method", models.TextField(blank=True)),
                ("long_name", models.TextField()),
                ("short_name", models.TextField(blank=True)),
                ("loinc_class", models.TextField(blank=True)),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("ACTIVE", "Active"),
                            ("TRIAL", "Trial"),
                            ("DISCOURAGED", "Discouraged"),
                            ("DEPRECATED", "Deprecated"),
                        ],
                        default="ACTIVE",
                    ),
                ),
                ("order_obs", models.TextField(blank=True)),
                ("example_units", models.TextField(blank=True)),
                ("rank", models.PositiveIntegerField(default=0)),
                ("copyright_notice", models.TextField(blank=True)),
                ("replacements", models.TextField(blank=True)),
                (
                    "release",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="terms",
                        to="catalogs.loincrelease",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mapping",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=10)),
                (
                    "equivalence",
                    models.CharField(
                        blank=True,
                        choices=[("exact", "Exact"), ("broader", "Broader"), ("inexact", "Inexact")],
                        max_length=10,
                    ),
                ),
                (
                    "exclusion_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("not_a_test", "Not a test"),
                            ("not_enough_information", "Not enough information"),
                            ("no_suitable_code", "No suitable code"),
                        ],
                        max_length=30,
                    ),
                ),
                ("corrected_specimen", models.TextField(blank=True)),
                ("corrected_unit", models.TextField(blank=True)),
                (
                    "trust",
                    models.CharField(
                        choices=[
                            ("suspect", "Suspect"),
                            ("imported", "Imported"),
                            ("bulk", "Accepted in bulk"),
                            ("single", "Decided singly"),
                            ("approved", "Approved by a second person"),
                        ],
                        max_length=10,
                    ),
                ),
                ("origin", models.JSONField(blank=True, default=dict)),
                ("decided_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("approved_at", models.DateTimeField(blank=True, null=True)),
                (
                    "approved_by",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "decided_by",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MappingRelease",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("description", models.TextField(blank=True)),
                ("loinc_version", models.CharField(blank=True, max_length=20)),
                ("size", models.PositiveIntegerField()),
                ("header", models.JSONField()),
                ("snapshot", models.FileField(max_length=255, upload_to="releases/")),
                ("frozen_at", models.DateTimeField()),
                (
                    "frozen_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="ReleaseFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("variant", models.CharField(max_length=40)),
                ("file", models.FileField(max_length=255, upload_to="releases/")),
                (
                    "release",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="files",
                        to="catalogs.mappingrelease",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SiteLimit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sites", models.ManyToManyField(blank=True, related_name="limits", to="catalogs.site")),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="site_limit",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SiteTally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("rows", models.BigIntegerField(default=0)),
                ("mapped_rows", models.BigIntegerField(default=0)),
                ("volume", models.BigIntegerField(default=0)),
                ("mapped_volume", models.BigIntegerField(default=0)),
                ("needs_recount", models.BooleanField(default=False)),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="catalogs.site"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SourceTerm",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.TextField(blank=True, verbose_name="local code")),
                ("term", models.TextField()),
                ("unit", models.TextField(blank=True)),
                ("panel", models.TextField(blank=True)),
                ("specimen", models.TextField(blank=True)),
                ("identity", models.CharField(max_length=32)),
                ("search_text", models.TextField(blank=True)),
                ("count", models.PositiveBigIntegerField(default=0)),
                ("summary", models.JSONField(blank=True, default=dict)),
                ("context", models.JSONField(blank=True, default=dict)),
                ("is_visible", models.BooleanField(default=True)),
                ("version", models.PositiveIntegerField(default=0)),
                (
                    "mapping",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="current_for",
                        to="catalogs.mapping",
                    ),
                ),
                (
                    "predecessor",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalogs.sourceterm",
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="source_terms", to="catalogs.site"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MappingChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "action",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="changes",
                        to="catalogs.action",
                    ),
                ),
                (
                    "after",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalogs.mapping",
                    ),
                ),
                (
                    "before",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalogs.mapping",
                    ),
                ),
                (
                    "source_term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="changes", to="catalogs.sourceterm"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="mapping",
            name="inherited_from",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="catalogs.sourceterm",
            ),
        ),
        migrations.AddField(
            model_name="mapping",
            name="source_term",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="catalogs.sourceterm"
            ),
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file", models.FileField(blank=True, max_length=255, upload_to="uploads/")),
                ("file_name", models.CharField(max_length=255)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("preview", "Not imported yet"),
                            ("waiting", "Waiting for LOINC"),
                            ("importing", "Importing"),
                            ("imported", "Imported"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="preview",
                        max_length=10,
                    ),
                ),
                ("options", models.JSONField(default=dict)),
                ("use_codes", models.BooleanField(default=False)),
                ("uploaded_at", models.DateTimeField(auto_now_add=True)),
                ("header", models.JSONField(default=list)),
                ("kept", models.JSONField(default=dict)),
                ("new_count", models.PositiveIntegerField(default=0)),
                ("changed_count", models.PositiveIntegerField(default=0)),
                ("gone_count", models.PositiveIntegerField(default=0)),
                ("known_count", models.PositiveIntegerField(default=0)),
                ("rejected_count", models.PositiveIntegerField(default=0)),
                ("mapped_count", models.PositiveIntegerField(default=0)),
                ("sites", models.ManyToManyField(blank=True, related_name="uploads", to="catalogs.site")),
                (
                    "uploaded_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.AddField(
            model_name="sourceterm",
            name="upload",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="catalogs.upload"
            ),
        ),
        migrations.AddField(
            model_name="mapping",
            name="upload",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="catalogs.upload",
            ),
        ),
        migrations.AddField(
            model_name="action",
            name="upload",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="actions",
                to="catalogs.upload",
            ),
        ),
        migrations.CreateModel(
            name="UploadRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("line", models.PositiveIntegerField()),
                (
                    "outcome",
                    models.CharField(
                        choices=[("new", "New"), ("known", "Already known"), ("rejected", "Rejected")], max_length=10
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("cells", models.JSONField(default=list)),
                (
                    "source_term",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="upload_rows",
                        to="catalogs.sourceterm",
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rows",
                        to="catalogs.upload",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="loincrelease",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_current", True)), fields=("is_current",), name="one_current_release"
            ),
        ),
        migrations.AddIndex(
            model_name="loincterm",
            index=models.Index(fields=["release", "position"], name="loinc_terms_in_order"),
        ),
        migrations.AddConstraint(
            model_name="loincterm",
            constraint=models.UniqueConstraint(fields=("release", "code"), name="one_term_per_code"),
        ),
        migrations.AddConstraint(
            model_name="mappingrelease",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"), name="one_mapping_release_per_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="releasefile",
            constraint=models.UniqueConstraint(fields=("release", "variant"), name="one_file_per_variant"),
        ),
        migrations.AddConstraint(
            model_name="mappingchange",
            constraint=models.UniqueConstraint(fields=("action", "source_term"), name="one_change_per_action_and_term"),
        ),
        migrations.AddIndex(
            model_name="sourceterm",
            index=models.Index(
                condition=models.Q(("mapping__isnull", False)),
                fields=["mapping", "is_visible", "site"],
                name="terms_by_mapping",
            ),
        ),
        migrations.AddIndex(
            model_name="sourceterm",
            index=models.Index(
                condition=models.Q(("is_visible", True), ("mapping__isnull", True)),
                fields=["-count", "id", "site"],
                name="open_terms_by_volume",
            ),
        ),
        migrations.AddIndex(
            model_name="sourceterm",
            index=models.Index(
                condition=models.Q(("is_visible", True)),
                fields=["-count", "id", "site", "mapping"],
                name="terms_by_volume",
            ),
        ),
        migrations.AddIndex(
            model_name="sourceterm",
            index=models.Index(
                condition=models.Q(("is_visible", True)),
                fields=["site", "-count", "id", "mapping", "is_visible"],
                name="terms_by_site",
            ),
        ),
        migrations.AddIndex(
            model_name="sourceterm",
            index=models.Index(
                django.db.models.functions.text.Upper("term"),
                models.F("id"),
                condition=models.Q(("is_visible", True)),
                name="terms_by_name",
            ),
        ),
        migrations.AddIndex(
            model_name="sourceterm",
            index=models.Index(
                django.db.models.functions.text.Lower("term"),
                condition=models.Q(("mapping__isnull", False)),
                name="mapped_by_term",
            ),
        ),
        migrations.AddIndex(
            model_name="sourceterm",
            index=models.Index(
                condition=models.Q(("mapping__isnull", False)), fields=["site", "code"], name="mapped_by_code"
            ),
        ),
        migrations.AddConstraint(
            model_name="sourceterm",
            constraint=models.UniqueConstraint(fields=("identity",), name="one_term_per_identity"),
        ),
        migrations.AddIndex(
            model_name="mapping",
            index=models.Index(fields=["code"], name="mappings_by_code"),
        ),
        migrations.AddIndex(
            model_name="mapping",
            index=models.Index(condition=models.Q(("trust", "suspect")), fields=["id"], name="suspect_mappings"),
        ),
        migrations.AddIndex(
            model_name="mapping",
            index=models.Index(
                condition=models.Q(("inherited_from__isnull", False)),
                fields=["inherited_from"],
                name="inherited_mappings",
            ),
        ),
        migrations.AddConstraint(
            model_name="mapping",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("code", "EXCLUDED"), ("equivalence", "")),
                    models.Q(
                        models.Q(("code", "EXCLUDED"), _negated=True),
                        models.Q(("equivalence", ""), _negated=True),
                        ("exclusion_reason", ""),
                    ),
                    _connector="OR",
                ),
                name="a_code_or_an_exclusion",
            ),
        ),
        migrations.AddConstraint(
            model_name="mapping",
            constraint=models.CheckConstraint(
                condition=models.Q(("approved_by", models.F("decided_by")), _negated=True),
                name="approved_by_a_second_person",
            ),
        ),
        migrations.AddIndex(
            model_name="uploadrow",
            index=models.Index(fields=["source_term", "upload"], name="uploads_of_term"),
        ),
        migrations.AddIndex(
            model_name="uploadrow",
            index=models.Index(
                condition=models.Q(("note", ""), _negated=True), fields=["upload", "line", "outcome"], name="noted_rows"
            ),
        ),
        migrations.AddConstraint(
            model_name="uploadrow",
            constraint=models.UniqueConstraint(fields=("upload", "line"), name="one_row_per_line"),
        ),
    ]
