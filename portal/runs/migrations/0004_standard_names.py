from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0004_standard_names"), ("runs", "0003_copy_results_to_columns")]
    operations = [
        migrations.RemoveConstraint("run", "run_once"),
        migrations.RemoveIndex("run", "run_board"),
        migrations.RenameField("run", "part", "split"),
        migrations.RenameField("run", "faulted", "infrastructure_failed"),
        migrations.RenameField("run", "faults", "failed_attempt_count"),
        migrations.AlterField(
            model_name="run",
            name="failed_attempt_count",
            field=models.PositiveSmallIntegerField(default=0, help_text="Attempts lost to infrastructure."),
        ),
        migrations.AlterField(
            model_name="run",
            name="infrastructure_failed",
            field=models.BooleanField(default=False, help_text="The agent did not cause the failure."),
        ),
        migrations.AlterField(
            model_name="run",
            name="log",
            field=models.TextField(blank=True, help_text="The output of an infrastructure failure."),
        ),
        migrations.AlterField(
            model_name="run",
            name="token",
            field=models.UUIDField(blank=True, help_text="Identifies the current lease.", null=True),
        ),
        migrations.AlterField(
            model_name="worker",
            name="ticked_at",
            field=models.DateTimeField(blank=True, help_text="When it last ran the scheduler.", null=True),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["track", "split", "submission", "scoring_rule", "score", "void_reason", "state"],
                name="run_board",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("replaces", None)),
                fields=("submission", "track", "split", "repeat"),
                name="run_once",
            ),
        ),
    ]
