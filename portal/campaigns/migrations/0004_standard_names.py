import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    # The earlier migrations of `runs` refer to the model `Part`.
    dependencies = [("campaigns", "0003_relink_removed_baselines"), ("runs", "0003_copy_results_to_columns")]
    operations = [
        migrations.RemoveConstraint("part", "part_number"),
        migrations.RenameModel("Part", "DatasetSplit"),
        migrations.RenameModel("Player", "Participant"),
        migrations.RenameModel("Ruling", "ModerationAction"),
        migrations.RenameField("campaign", "baselines_due", "baselines_pending"),
        migrations.AlterField(
            model_name="campaign",
            name="baselines_pending",
            field=models.BooleanField(default=True, editable=False, help_text="Some need queuing."),
        ),
        migrations.AlterField(
            model_name="datasetsplit",
            name="campaign",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="splits", to="campaigns.campaign"
            ),
        ),
        migrations.AlterField(
            model_name="datasetsplit",
            name="dataset",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="splits", to="datasets.dataset"
            ),
        ),
        migrations.AlterField(
            model_name="datasetsplit",
            name="downloaded",
            field=models.BooleanField(default=False, help_text="By a user who is not an admin."),
        ),
        migrations.AlterField(
            model_name="moderationaction",
            name="campaign",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="moderation_actions",
                to="campaigns.campaign",
            ),
        ),
        migrations.AlterField(
            model_name="moderationaction",
            name="entry",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="moderation_actions",
                to="campaigns.entry",
            ),
        ),
        migrations.AlterField(
            model_name="participant",
            name="campaign",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="participants",
                to="campaigns.campaign",
            ),
        ),
        migrations.AlterField(
            model_name="participant",
            name="entry",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="participants", to="campaigns.entry"
            ),
        ),
        migrations.AddConstraint(
            model_name="datasetsplit",
            constraint=models.UniqueConstraint(fields=("campaign", "number"), name="split_number"),
        ),
    ]
