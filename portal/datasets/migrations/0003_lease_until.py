from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("datasets", "0002_standard_names")]
    # The last heartbeat is in the past, so an import that was in progress is claimed again.
    operations = [migrations.RenameField("dataset", "heartbeat_at", "lease_until")]
