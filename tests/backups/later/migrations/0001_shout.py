from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("catalogs", "0001_initial")]
    operations = [migrations.RunSQL("UPDATE catalogs_site SET name = upper(name)", migrations.RunSQL.noop)]
