from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("campaigns", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="campaign",
            name="has_rounds",
            field=models.BooleanField(default=True),
        ),
        migrations.AlterField(
            model_name="ruling",
            name="kind",
            field=models.CharField(
                choices=[
                    ("void", "Run voided"),
                    ("disqualify", "Disqualified"),
                    ("reinstate", "Reinstated"),
                    ("grant", "Quota granted"),
                    ("rerun", "Round run again"),
                    ("late_run", "Missed round run"),
                ],
                max_length=12,
            ),
        ),
    ]
