from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalogs", "0002_search_index"),
    ]

    operations = [
        migrations.AddField(
            model_name="uploadrow",
            name="context",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="uploadrow",
            name="count",
            field=models.PositiveBigIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="uploadrow",
            name="summary",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AlterField(
            model_name="upload",
            name="state",
            field=models.CharField(
                choices=[
                    ("preview", "Not imported yet"),
                    ("waiting", "Waiting for LOINC"),
                    ("importing", "Importing"),
                    ("imported", "Imported"),
                    ("withdrawn", "Withdrawn"),
                    ("discarded", "Discarded"),
                ],
                default="preview",
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="sourceterm",
            index=models.Index(
                condition=models.Q(("predecessor__isnull", False)), fields=["predecessor"], name="changed_terms"
            ),
        ),
    ]
