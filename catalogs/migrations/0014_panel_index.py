from django.db import migrations, models
from django.db.models.functions import Length


class Migration(migrations.Migration):
    dependencies = [("catalogs", "0013_grave_suspicions")]

    operations = [
        migrations.AddIndex(
            model_name="sourceterm",
            index=models.Index(
                models.F("site"), Length("panel"), models.F("count"), models.F("id"), name="terms_by_panel"
            ),
        ),
    ]
