import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Dataset",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=120)),
                ("listed", models.BooleanField(default=True, help_text="A campaign's parts are not listed.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "uploads",
                    models.JSONField(default=list, help_text="Names in the storage, until the import ends."),
                ),
                ("options", models.JSONField(default=dict, help_text="The reader's, or the cut's.")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("importing", "Importing"),
                            ("ready", "Ready"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("attempt", models.PositiveSmallIntegerField(default=0)),
                ("heartbeat_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                ("file", models.FileField(max_length=200, upload_to="datasets")),
                ("digest", models.CharField(blank=True, max_length=80)),
                ("info", models.JSONField(default=dict)),
                ("profile", models.JSONField(default=dict, help_text="What the dataset's page charts.")),
                (
                    "source",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="cuts",
                        to="datasets.dataset",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
    ]
