from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("review", "0007_erasure_indexes"),
    ]

    operations = [
        migrations.AddField(
            model_name="finding",
            name="engine_version",
            field=models.BigIntegerField(blank=True, null=True),
        ),
    ]
