import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("campaigns", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=300, unique=True)),
                (
                    "hardware",
                    models.JSONField(default=list, help_text="The names of the profiles that it offers."),
                ),
                ("version", models.CharField(blank=True, max_length=40)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("seen_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "ticked_at",
                    models.DateTimeField(
                        blank=True, help_text="When it last saw to the schedules.", null=True
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("repeat", models.PositiveSmallIntegerField(default=1)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("finished", "Finished"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("stage", models.CharField(blank=True, max_length=200)),
                ("progress", models.FloatField(default=0)),
                (
                    "reason",
                    models.TextField(
                        blank=True, help_text="Why it failed, does not rank, or was queued again."
                    ),
                ),
                (
                    "log",
                    models.TextField(blank=True, help_text="What the platform printed when it was at fault."),
                ),
                (
                    "faulted",
                    models.BooleanField(default=False, help_text="It failed through the platform's fault."),
                ),
                ("void_reason", models.CharField(blank=True, max_length=500)),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                ("worker", models.CharField(blank=True, max_length=300)),
                (
                    "token",
                    models.UUIDField(
                        blank=True, help_text="Only the attempt that holds it may write.", null=True
                    ),
                ),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                (
                    "faults",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Attempts that the platform spoiled."
                    ),
                ),
                ("cancelling", models.BooleanField(default=False)),
                (
                    "server",
                    models.CharField(
                        blank=True, help_text="The host and port of an agent's URL.", max_length=300
                    ),
                ),
                (
                    "sent",
                    models.BooleanField(
                        default=False, help_text="A URL may have received some of this round's part."
                    ),
                ),
                (
                    "may_resend",
                    models.BooleanField(default=False, help_text="An admin's word, good for one sending."),
                ),
                ("ranked", models.BooleanField(default=False)),
                (
                    "score",
                    models.FloatField(
                        blank=True, help_text="What the track ranks by, if the run ranks.", null=True
                    ),
                ),
                ("scoring_rule", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("ctr", models.FloatField(blank=True, null=True)),
                ("capacity", models.FloatField(blank=True, null=True)),
                ("f1", models.FloatField(blank=True, null=True)),
                ("held_rate", models.FloatField(blank=True, null=True)),
                ("deadline_miss_rate", models.FloatField(blank=True, null=True)),
                ("latency_p99_ms", models.FloatField(blank=True, null=True)),
                ("cpu_ms_per_1k_messages", models.FloatField(blank=True, null=True)),
                ("rss_peak_mb", models.FloatField(blank=True, null=True)),
                ("scored_requests", models.PositiveIntegerField(blank=True, null=True)),
                ("result", models.JSONField(blank=True, null=True)),
                (
                    "part",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="campaigns.part"
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="campaigns.submission",
                    ),
                ),
                (
                    "track",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="campaigns.track",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "indexes": [
                    models.Index(
                        fields=[
                            "track",
                            "part",
                            "submission",
                            "scoring_rule",
                            "score",
                            "void_reason",
                            "state",
                        ],
                        name="run_board",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("submission", "track", "part", "repeat"), name="run_once"
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("state", "running"), models.Q(("server", ""), _negated=True)),
                        fields=("server",),
                        name="one_run_per_server",
                    ),
                ],
            },
        ),
    ]
