import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalogs", "0005_standard_spelling"),
    ]

    operations = [
        migrations.CreateModel(
            name="Suspicion",
            fields=[
                (
                    "mapping",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="suspicion",
                        serialize=False,
                        to="catalogs.mapping",
                    ),
                ),
                ("is_grave", models.BooleanField()),
                ("reason", models.TextField()),
            ],
        ),
        migrations.RemoveIndex(
            model_name="mapping",
            name="suspect_mappings",
        ),
        migrations.AlterField(
            model_name="mapping",
            name="trust",
            field=models.CharField(
                choices=[
                    ("imported", "Imported"),
                    ("bulk", "Accepted in bulk"),
                    ("single", "Decided singly"),
                    ("approved", "Approved by a second person"),
                ],
                max_length=10,
            ),
        ),
    ]
