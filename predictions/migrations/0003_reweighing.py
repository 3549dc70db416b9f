from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("predictions", "0002_spot_checks_and_left_out_rows"),
    ]

    operations = [
        migrations.CreateModel(
            name="Reweighing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("mapping_ids", models.JSONField()),
            ],
        ),
    ]
