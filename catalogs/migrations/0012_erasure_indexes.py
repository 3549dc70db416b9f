from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalogs", "0011_plain_labels"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="mappingchange",
            index=models.Index(
                condition=models.Q(("before__isnull", False)), fields=["before"], name="changes_from_mapping"
            ),
        ),
        migrations.AddIndex(
            model_name="mappingchange",
            index=models.Index(
                condition=models.Q(("after__isnull", False)), fields=["after"], name="changes_to_mapping"
            ),
        ),
    ]
