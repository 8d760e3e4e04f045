import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("campaigns", "0002_final_round_by_default"),
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="run",
            name="run_once",
        ),
        migrations.RenameField(
            model_name="run",
            old_name="may_resend",
            new_name="is_resend",
        ),
        migrations.AddField(
            model_name="run",
            name="capacity_at_least",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="run",
            name="draws",
            field=models.BinaryField(
                help_text="The score in each bootstrap draw, as `DRAW_TYPE`.", null=True
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="effective_users",
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AlterField(
            model_name="run",
            name="is_resend",
            field=models.BooleanField(
                default=False, help_text="It sends a URL a round's data a second time."
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="not_before",
            field=models.DateTimeField(blank=True, help_text="No worker claims it until then.", null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="quota_source",
            field=models.CharField(
                blank=True,
                choices=[("daily", "Daily"), ("grant", "Grant")],
                help_text="Set for a rerun that cost its team quota.",
                max_length=5,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="replaces",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="rerun",
                to="runs.run",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="unreachable_since",
            field=models.DateTimeField(
                blank=True, help_text="When the connection check before a round first failed.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="sent",
            field=models.BooleanField(default=False, help_text="The agent may have received messages."),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("replaces", None)),
                fields=("submission", "track", "part", "repeat"),
                name="run_once",
            ),
        ),
    ]
