from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("datasets", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="dataset",
            name="listed",
            field=models.BooleanField(default=True, help_text="A campaign's splits are not listed."),
        ),
        migrations.AlterField(
            model_name="dataset",
            name="options",
            field=models.JSONField(default=dict, help_text="Options of the reader or of the cut."),
        ),
        migrations.AlterField(
            model_name="dataset",
            name="profile",
            field=models.JSONField(default=dict, help_text="The histograms on the dataset's page."),
        ),
    ]
