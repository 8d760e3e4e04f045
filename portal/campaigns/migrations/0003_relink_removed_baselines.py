from typing import Any

from django.db import migrations
from django.utils import timezone


def relink_removed_baselines(apps: Any, schema_editor: Any) -> None:
    """Removing a baseline used to unlink it from closed campaigns, whose next edit then withdrew it."""
    submissions = apps.get_model("campaigns", "Submission").objects.filter(
        team=None, withdrawn=False, agent__retired=True, campaign__closes_at__lte=timezone.now()
    )
    for submission in submissions:
        submission.campaign.baselines.add(submission.agent_id)


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0002_final_round_by_default")]
    operations = [migrations.RunPython(relink_removed_baselines, migrations.RunPython.noop)]
