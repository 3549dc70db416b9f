from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalogs", "0007_read_suspect_trust"),
    ]

    operations = [
        migrations.AddField(
            model_name="mappingrelease",
            name="conflict_count",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="mappingrelease",
            name="filters",
            field=models.JSONField(null=True),
        ),
    ]
