from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("agents", "0001_initial")]
    operations = [migrations.RenameField("agent", "trusted_at", "verified_at")]
