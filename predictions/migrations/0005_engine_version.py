from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("predictions", "0004_plain_labels"),
    ]

    operations = [
        migrations.AddField(
            model_name="prediction",
            name="engine_version",
            field=models.BigIntegerField(blank=True, null=True),
        ),
    ]
