from typing import Any

from django.core.management.base import BaseCommand
from django.db import transaction

from portal.campaigns.models import Campaign, HardwareProfile
from portal.datasets.models import Dataset
from portal.services import planning, rounds
from portal.services.agents import get_built_in_baselines
from portal.worker import imports
from runner import logs
from runner.scenarios import create_scenario

VIEW_COUNT = 6000
FASTEST_BASELINES = ["most_popular", "most_recent", "random"]
TRACKS: list[tuple[str, str, dict[str, Any]]] = [
    ("quality", "quality", {}),
    ("load", "short_ram", {"start_rate": 4000, "step_rate": 4000, "step_s": 1}),
    ("drift", "drift", {"order": "drastic"}),
]


class Command(BaseCommand):
    help = "Make the demo campaign, unless it is there: every built-in recommender on a synthetic log."

    def handle(self, *args: Any, **options: Any) -> None:
        if not Campaign.objects.filter(slug="demo").exists():
            self.create_campaign(logs.generate(VIEW_COUNT))
        imports.import_pending()
        rounds.advance_campaigns()
        if options["verbosity"]:
            self.stdout.write("The demo campaign is ready.")

    @transaction.atomic
    def create_campaign(self, log: logs.Dataset) -> None:
        dataset = Dataset.objects.create(name="Synthetic news log")
        imports.store_dataset_file(dataset, log)
        campaign = Campaign(
            name="Demo",
            slug="demo",
            description="Every built-in recommender on a small synthetic log. Submit an agent to try it.",
            dataset=dataset,
            has_rounds=False,
            open_to_all=True,
            daily_quota=20,
            practice_download=True,
        )
        planning.save_campaign(campaign)
        baselines = get_built_in_baselines()
        # Baselines run in insertion order, so they are added one at a time.
        for name in [*FASTEST_BASELINES, *baselines]:
            campaign.baselines.add(baselines[name])
        HardwareProfile.create_defaults()
        small = HardwareProfile.objects.filter(name="small").first()
        for name, scenario, settings in TRACKS:
            instance = create_scenario(scenario, settings)
            hardware = small if instance.under_load else None
            campaign.tracks.create(
                name=name, scenario=scenario, settings=instance.get_settings(), hardware=hardware
            )
