from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalogs", "0012_erasure_indexes"),
        ("review", "0006_queued_row"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(fields=["mapping"], name="findings_by_mapping"),
        ),
    ]
