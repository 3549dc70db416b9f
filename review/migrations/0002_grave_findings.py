from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("review", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="finding",
            name="is_grave",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="finding",
            name="release_change",
            field=models.CharField(
                blank=True,
                choices=[
                    ("removed", "Not in the release"),
                    ("deprecated", "Deprecated"),
                    ("discouraged", "Discouraged"),
                    ("meaning", "Meaning changed"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="ruling",
            name="audited_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
    ]
