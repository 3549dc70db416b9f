from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalogs", "0012_erasure_indexes"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="suspicion",
            index=models.Index(condition=models.Q(("is_grave", True)), fields=["mapping"], name="grave_suspicions"),
        ),
    ]
